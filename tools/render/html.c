#include "render/html.h"

#include "common/finding_groups.h"
#include "render/changes.h"
#include "render/html_kernels.h"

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
                json_add_string(json, NULL, machine_text(matrix->gpus.items[gpu]).s);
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
            json_add_string(json, NULL, cell_words(matrix, row, column).text);
            json_close(json);
        }
        json_close(json);
        json_close(json);
    }
    json_close(json);
    json_add_string(json, "footnote", matrix_footnote(matrix));
}

static void json_groups(struct json *json, const fatinspect_report *report)
{
    struct finding_groups groups = finding_groups_of(report);
    json_open_array(json, "findings");
    for (size_t i = 0; i < groups.count; i++) {
        const fatinspect_finding *finding = groups.items[i].first;
        json_open_object(json, NULL);
        json_add_string(json, "level",
                        fatinspect_finding_is_accepted(finding)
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
