#include "render/html.h"

#include "common/finding_groups.h"
#include "common/headlines.h"
#include "render/changes.h"
#include "render/short_names.h"

#include <stdlib.h>
#include <string.h>

/* The lines of the files in page/, which the build joins. NULL stands for the data. */
static const char *const template[] = {
#include "render/page/page_lines.h"
};

static void json_matrix(struct json *json, const struct matrix *matrix)
{
    json_open_array(json, "columns");
    for (size_t column = 0; column < matrix->column_count; column++) {
        json_open_array(json, NULL);
        for (size_t gpu = 0; gpu < matrix->gpus.count; gpu++)
            if (matrix->columns[gpu] == column)
                json_add_string(json, NULL, machine_text(matrix, gpu).s);
        json_close(json);
    }
    json_close(json);
    json_open_array(json, "rows");
    for (size_t row = 0; row < matrix->row_count; row++) {
        json_open_object(json, NULL);
        json_add_string(json, "name", matrix->rows[row].name + matrix->common_folder);
        json_open_array(json, "cells");
        for (size_t column = 0; column < matrix->column_count; column++) {
            json_open_array(json, NULL);
            json_add_number(json, NULL, cell_words(matrix, row, column).mood);
            json_add_string(json, NULL, cell_words(matrix, row, column).text.s);
            json_close(json);
        }
        json_close(json);
        json_close(json);
    }
    json_close(json);
    struct headlines lines = headlines_of(matrix);
    json_open_array(json, "headlines");
    for (size_t i = 0; i < lines.count; i++) {
        json_open_array(json, NULL);
        json_add_number(json, NULL, lines.items[i].mood);
        json_add_string(json, NULL, lines.items[i].answer.s);
        json_add_string(json, NULL, lines.items[i].gpus);
        json_close(json);
    }
    json_close(json);
    headlines_release(&lines);
}

static void json_groups(struct json *json, const fatinspect_report *report)
{
    struct finding_groups groups = finding_groups_of(report);
    json_open_array(json, "findings");
    for (size_t i = 0; i < groups.count; i++) {
        const fatinspect_finding *finding = groups.items[i].first;
        json_open_object(json, NULL);
        json_add_string(json, "level",
                        is_intended_note(finding) ? "intended"
                        : fatinspect_finding_is_accepted(finding)
                            ? "accepted"
                            : fatinspect_severity_name(fatinspect_finding_severity(finding)));
        json_add_string(json, "code", fatinspect_finding_code(finding));
        json_add_string(json, "subject", groups.items[i].subjects.s);
        json_add_string(json, "path", fatinspect_finding_path(finding));
        json_add_string(json, "sources", sources_text(finding).s);
        json_add_string(json, "kernels", kernels_text(finding).s);
        json_add_string(json, "message", fatinspect_finding_message(finding));
        json_add_string(json, "remedy", fatinspect_finding_remedy(finding));
        json_close(json);
    }
    json_close(json);
    free(groups.items);
}

static void json_ranked_changes(struct json *json, const fatinspect_report *report)
{
    struct ranked_changes ranked = rank_changes(report);
    json_add_string(json, "total", total_size_text(report).s);
    json_open_array(json, "changes");
    for (size_t i = 0; i < ranked.count; i++) {
        json_open_array(json, NULL);
        json_add_string(json, NULL, fatinspect_change_demangled(ranked.items[i].change));
        json_add_string(json, NULL, fatinspect_change_source(ranked.items[i].change));
        json_add_string(json, NULL, change_targets_text(&ranked.items[i]).s);
        json_add_string(json, NULL, change_text(ranked.items[i].change).s);
        json_close(json);
    }
    json_close(json);
    free(ranked.items);
}

struct writer {
    struct json *json;
    char *last_name; /* names are long, and much like the one before */
    struct label last_targets;
    fatinspect_error *error; /* the first in this file */
};

static int compare_kernels(const void *first, const void *second)
{
    const fatinspect_kernel *a = *(const fatinspect_kernel *const *)first;
    const fatinspect_kernel *b = *(const fatinspect_kernel *const *)second;
    int order = strcmp(fatinspect_kernel_name(a), fatinspect_kernel_name(b));
    return order ? order
                 : (int)fatinspect_image_index(fatinspect_kernel_image(a)) -
                       (int)fatinspect_image_index(fatinspect_kernel_image(b));
}

/* Only ASCII is shared, since the script counts characters and not bytes. */
static void json_name(struct writer *writer, const char *name)
{
    size_t shared = 0;
    while (writer->last_name && name[shared] >= ' ' && name[shared] <= '~' &&
           name[shared] == writer->last_name[shared])
        shared++;
    json_add_number(writer->json, NULL, shared);
    json_add_string(writer->json, NULL, name + shared);
    free(writer->last_name);
    writer->last_name = copy_text(name, strlen(name));
}

static int64_t most_in_machine_code(const fatinspect_kernel *const *copies, size_t count,
                                    fatinspect_property property)
{
    int64_t most = -1;
    for (size_t i = 0; i < count; i++) {
        int64_t value = fatinspect_kernel_property(copies[i], property);
        if (value > most &&
            fatinspect_image_kind(fatinspect_kernel_image(copies[i])) == FATINSPECT_KIND_CUBIN)
            most = value;
    }
    return most;
}

static void json_kernel(struct writer *writer, const fatinspect_kernel *const *copies, size_t count)
{
    struct json *json = writer->json;
    struct label targets = {""};
    uint64_t stored = 0;
    for (size_t i = 0; i < count; i++) {
        stored += fatinspect_kernel_stored_size(copies[i]);
        label_append(&targets, " ", fatinspect_image_target(fatinspect_kernel_image(copies[i])));
        if (fatinspect_kernel_is_stub(copies[i]))
            label_append(&targets, "", "(stub)");
    }
    json_open_array(json, NULL);
    json_name(writer, without_void(fatinspect_kernel_demangled(*copies)));
    json_add_number(json, NULL, stored);
    json_add_string(json, NULL, same_text(targets.s, writer->last_targets.s) ? NULL : targets.s);
    json_add_optional(json, NULL, most_in_machine_code(copies, count, FATINSPECT_KERNEL_REGISTERS));
    json_add_optional(json, NULL, most_in_machine_code(copies, count, FATINSPECT_KERNEL_STACK));
    json_add_optional(json, NULL, most_in_machine_code(copies, count, FATINSPECT_KERNEL_SHARED));
    json_close(json);
    writer->last_targets = targets;
}

static bool json_fatbin(const fatinspect_catalog *catalog, void *data)
{
    struct writer *writer = data;
    const fatinspect_fatbin *fatbin = fatinspect_catalog_fatbin(catalog);
    const fatinspect_kernel **kernels = NULL;
    const char *source = NULL;
    size_t count = 0;
    uint64_t stored = 0;
    for (size_t image = 0; fatinspect_fatbin_image(fatbin, image); image++) {
        stored += fatinspect_image_stored_size(fatinspect_fatbin_image(fatbin, image));
        if (!writer->error)
            writer->error = fatinspect_error_copy(fatinspect_catalog_error(catalog, image));
        for (size_t i = 0; fatinspect_catalog_kernel(catalog, image, i); i++) {
            kernels = grow(kernels, count, sizeof(fatinspect_kernel *));
            kernels[count++] = fatinspect_catalog_kernel(catalog, image, i);
        }
    }
    if (count)
        qsort(kernels, count, sizeof(fatinspect_kernel *), compare_kernels);
    fatinspect_fatbin_source(fatbin, 0, &source, &writer->error);
    json_open_object(writer->json, NULL);
    json_add_string(writer->json, "source", source);
    json_add_number(writer->json, "stored", stored);
    json_open_array(writer->json, "kernels");
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && same_text(fatinspect_kernel_name(kernels[start]),
                                        fatinspect_kernel_name(kernels[end])))
            end++;
        json_kernel(writer, kernels + start, end - start);
    }
    json_close(writer->json);
    json_close(writer->json);
    free(kernels);
    return true;
}

/* For the page's treemap and kernel search. See readFiles() in page/kernels.js for its form. */
static void json_kernel_tree(struct json *json, const fatinspect_scan *scan)
{
    struct writer writer = {json};
    const fatinspect_file *file;
    json_open_array(json, "files");
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        if (fatinspect_file_status(file) == FATINSPECT_NO_GPU_CODE)
            continue;
        json_open_object(json, NULL);
        json_add_string(json, "path", fatinspect_file_path(file));
        json_open_array(json, "fatbins");
        if (!fatinspect_file_error(file))
            fatinspect_file_walk_kernels(file, NULL, 0, FATINSPECT_DEMANGLE, json_fatbin, &writer,
                                         &writer.error);
        json_close(json);
        progress_clear();
        const fatinspect_error *error = writer.error ? writer.error : fatinspect_file_error(file);
        if (error)
            json_add_string(json, "error", fatinspect_error_message(error));
        if (writer.error)
            report_input(writer.error);
        fatinspect_error_free(writer.error);
        writer.error = NULL;
        json_close(json);
    }
    json_close(json);
    free(writer.last_name);
}

static void write_data(FILE *out, const struct args *args, const fatinspect_scan *scan,
                       const struct matrix *matrix, const fatinspect_report *report)
{
    struct json json;
    json_start(&json, out);
    json_add_string(&json, "version", fatinspect_version());
    json_add_string(&json, "command", args->command->name);
    json_open_array(&json, "inputs");
    for (size_t i = 0; i < args->operand_count; i++)
        json_add_string(&json, NULL, args->operands[i]);
    json_close(&json);
    json_matrix(&json, matrix);
    if (report) {
        json_add_bool(&json, "passed", fatinspect_report_passed(report));
        json_groups(&json, report);
        json_ranked_changes(&json, report);
    }
    json_kernel_tree(&json, scan);
    json_close(&json);
}

/* Within a script, only a `<` can end the data; and it stands only in strings. */
static ssize_t write_escaped(void *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *sign = memchr(text, '<', (size_t)(end - text));
        fwrite_unlocked(text, 1, (size_t)((sign ? sign : end) - text), out);
        fputs_unlocked(sign ? "\\u003c" : "", out);
        text = sign ? sign + 1 : end;
    }
    return (ssize_t)size;
}

void write_html(FILE *out, const struct args *args, const fatinspect_scan *scan,
                const struct matrix *matrix, const fatinspect_report *report)
{
    for (size_t i = 0; i < COUNT_OF(template); i++) {
        if (template[i]) {
            fprintf(out, "%s\n", template[i]);
            continue;
        }
        FILE *data = fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
        if (!data)
            die_without_memory();
        write_data(data, args, scan, matrix, report);
        fclose(data);
    }
}
