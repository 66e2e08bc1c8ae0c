/* `fatinspect size` */
#include "cli/commands.h"
#include "common/answer_json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAR_WIDTH = 20,
    WIDEST_NAME = 100
};

static const struct view {
    const char *word, *key, *title, *counted;
    fatinspect_table table;
} views[] = {
    {"file", "by_file", "By file", "Images", FATINSPECT_BY_FILE},
    {"arch", "by_arch", "By arch, with what dropping it would save and cost", "Images",
     FATINSPECT_BY_TARGET},
    {"kind", "by_kind", "By kind", "Images", FATINSPECT_BY_KIND},
    {"fatbin", "by_fatbin", "By fatbin", "Images", FATINSPECT_BY_FATBIN},
    {"kernel", "by_kernel", "By kernel (stored sizes are estimates)", "Copies",
     FATINSPECT_BY_KERNEL},
    {"template", "by_template",
     "By kernel, with template instances together (stored sizes are estimates)", "Copies",
     FATINSPECT_BY_FAMILY},
    {"duplicate", "duplicates", "Kernels stored more than once for one arch", "Surplus",
     FATINSPECT_BY_DUPLICATE},
};

#define BIT(table) (1U << FATINSPECT_BY_##table)

static unsigned table_named(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (strcmp(word, views[i].word) == 0)
            return 1U << views[i].table;
    die(EXIT_USAGE, "--by takes arch, kind, file, fatbin, kernel, template or duplicate, not '%s'",
        word);
}

static unsigned tables_from(const struct args *args, size_t file_count)
{
    unsigned tables = 0;
    char **words = args_list(args, "by");
    for (char **word = words; *word; word++)
        tables |= table_named(*word);
    free_list(words);
    if (!tables)
        tables = BIT(TARGET) | BIT(KIND) | BIT(FATBIN) | BIT(KERNEL) | BIT(DUPLICATE) |
                 (file_count > 1 ? BIT(FILE) : 0);
    return args_has(args, "group") ? (tables & ~BIT(KERNEL)) | BIT(FAMILY) : tables;
}

static void print_label(const struct view *view, const fatinspect_size_row *row)
{
    const char *label = plain(fatinspect_size_row_label(row));
    const char *remark = fatinspect_size_row_note(row);
    if (!remark || view->table == FATINSPECT_BY_FILE) {
        puts(label);
    } else if (view->table < FATINSPECT_BY_KERNEL) {
        printf("%-12s %s\n", label, plain(remark));
    } else {
        remark = plain(remark + (strncmp(remark, "void ", 5) == 0 ? 5 : 0));
        print_cut(remark, terminal_width() ? terminal_width() - BAR_WIDTH - 40 : WIDEST_NAME);
    }
}

static void print_row(const struct view *view, const fatinspect_size_row *row, uint64_t total,
                      uint64_t largest)
{
    uint64_t stored = fatinspect_size_row_stored(row);
    int filled = largest ? (int)((double)stored / (double)largest * BAR_WIDTH + 0.5) : 0;
    printf("%10s %5.1f%% %-*.*s %9s %7" PRIu64 "  ", size_text(stored).s,
           total ? 100.0 * (double)stored / (double)total : 0.0, BAR_WIDTH, filled,
           "####################", size_text(fatinspect_size_row_expanded(row)).s,
           fatinspect_size_row_count(row));
    print_label(view, row);
}

static void print_view(const fatinspect_sizes *sizes, const struct view *view, uint64_t total,
                       size_t most)
{
    uint64_t largest = 0;
    uint64_t rest = 0;
    size_t count = 0;
    const fatinspect_size_row *row;
    for (; (row = fatinspect_sizes_row(sizes, view->table, count)); count++) {
        largest =
            fatinspect_size_row_stored(row) > largest ? fatinspect_size_row_stored(row) : largest;
        rest += count >= most ? fatinspect_size_row_stored(row) : 0;
    }
    printf("\n%s%s%s%s\n", style(STYLE_BOLD), view->title, style(STYLE_PLAIN),
           count ? "" : ": none");
    if (count)
        printf("%s    Stored  Share %*s  Expanded %7s%s\n", style(STYLE_DIM), BAR_WIDTH, "",
               view->counted, style(STYLE_PLAIN));
    for (size_t i = 0; i < count && i < most; i++)
        print_row(view, fatinspect_sizes_row(sizes, view->table, i), total, largest);
    if (count > most)
        printf("%10s in %zu more\n", size_text(rest).s, count - most);
}

static void json_view(const fatinspect_sizes *sizes, const struct view *view, size_t most)
{
    const fatinspect_size_row *row;
    json_array(view->key);
    for (size_t i = 0; i < most && (row = fatinspect_sizes_row(sizes, view->table, i)); i++) {
        json_object(NULL);
        json_string("name", fatinspect_size_row_label(row));
        json_number("count", fatinspect_size_row_count(row));
        json_number("stored_size", fatinspect_size_row_stored(row));
        json_number("size", fatinspect_size_row_expanded(row));
        json_string("note", fatinspect_size_row_note(row));
        json_end();
    }
    json_end();
}

static void json_files(const fatinspect_scan *scan, const fatinspect_sizes *sizes)
{
    const fatinspect_file *file;
    json_array("files");
    for (size_t i = 0, sized = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        bool has_code = fatinspect_file_status(file) == FATINSPECT_OK;
        json_object(NULL);
        json_string("path", fatinspect_file_path(file));
        json_status(file, has_code ? fatinspect_sizes_error(sizes, sized++) : NULL);
        json_end();
    }
    json_end();
    json_scan_notes(scan);
}

static void show(const struct args *args, const fatinspect_sizes *sizes, unsigned tables)
{
    bool json = args_has(args, "json");
    size_t top = (size_t)args_number(args, "top", 0, SIZE_MAX, json ? 0 : 10);
    uint64_t stored = 0;
    uint64_t expanded = 0;
    const fatinspect_size_row *row;
    for (size_t i = 0; (row = fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, i)); i++) {
        stored += fatinspect_size_row_stored(row);
        expanded += fatinspect_size_row_expanded(row);
        if (fatinspect_size_row_note(row))
            note("warning: %s: %s", fatinspect_size_row_label(row), fatinspect_size_row_note(row));
    }
    if (json) {
        json_number("stored_size", stored);
        json_number("size", expanded);
    } else {
        printf("GPU code: %s stored, %s expanded\n", size_text(stored).s, size_text(expanded).s);
    }
    for (const struct view *view = views; view < views + COUNT_OF(views); view++) {
        size_t most = top && view->table > FATINSPECT_BY_KIND ? top : SIZE_MAX;
        if (json && (tables | BIT(FILE)) >> view->table & 1)
            json_view(sizes, view, most);
        else if (stored && tables >> view->table & 1)
            print_view(sizes, view, stored, most);
    }
}

static int run(const struct args *args)
{
    fatinspect_scan *scan = scan_operands(args);
    size_t count;
    const fatinspect_file **files = files_with_code(scan, &count);
    unsigned tables = tables_from(args, count);
    unsigned flags = (tables >= BIT(KERNEL) ? FATINSPECT_SIZE_KERNELS : 0U) |
                     (tables & BIT(TARGET) ? FATINSPECT_SIZE_LOSSES : 0U);
    fatinspect_error *error = NULL;
    fatinspect_sizes *sizes = fatinspect_sizes_new(files, count, flags, &error);
    die_on(error);
    progress_clear();
    for (size_t i = 0; i < count; i++)
        if (fatinspect_sizes_error(sizes, i))
            report_input(fatinspect_sizes_error(sizes, i));

    if (args_has(args, "json")) {
        json_start();
        json_files(scan, sizes);
    }
    show(args, sizes, tables);
    if (args_has(args, "json"))
        json_end();
    fatinspect_sizes_free(sizes);
    free(files);
    fatinspect_scan_free(scan);
    return EXIT_PASSED;
}

static const struct option_spec options[] = {
    {"by", "LIST", "arch, kind, file, fatbin, kernel, template, duplicate"},
    {"group", NULL, "count the instances of a template together"},
    {"top", "N", "rows in each table; 0 for all (default: 10; JSON: all)"},
    {0},
};

const struct command size_command = {
    .name = "size",
    .operands = "PATH...",
    .summary = "Show where the bytes go: by arch, kind, fatbin and kernel",
    .details = "The tables of kernels decode every image; the others read only headers.\n\n"
               "  fatinspect size libtorch_cuda.so --by arch,template\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = {options, input_options},
    .run = run,
};
