/* `fatinspect size`: shows how many bytes each arch, source file and kernel uses. */
#include "cli/commands.h"
#include "common/report_file.h"
#include "render/sizes.h"

#include <stdlib.h>

static unsigned tables_from(const struct args *args, size_t file_count)
{
    unsigned tables = 0;
    char **words = split_words(args->by);
    for (char **word = words; *word; word++) {
        if (!size_table_named(*word))
            die(EXIT_USAGE,
                "--by takes arch, kind, file, fatbin, source, kernel, template or duplicate, not "
                "'%s'",
                *word);
        tables |= size_table_named(*word);
    }
    free_list(words);
    if (!tables)
        tables = TABLE_BIT(TARGET) | TABLE_BIT(KIND) | TABLE_BIT(FATBIN) | TABLE_BIT(SOURCE) |
                 TABLE_BIT(KERNEL) | TABLE_BIT(DUPLICATE) | (file_count > 1 ? TABLE_BIT(FILE) : 0);
    return args->group ? (tables & ~TABLE_BIT(KERNEL)) | TABLE_BIT(FAMILY) : tables;
}

static void report_trouble(const fatinspect_sizes *sizes, size_t file_count)
{
    for (size_t i = 0; i < file_count; i++)
        if (fatinspect_sizes_error(sizes, i))
            report_input(fatinspect_sizes_error(sizes, i));
    const fatinspect_size_row *row;
    for (size_t i = 0; (row = fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, i)); i++)
        if (fatinspect_size_row_note(row))
            note("warning: %s: %s", fatinspect_size_row_label(row), fatinspect_size_row_note(row));
}

static int run(const struct args *args, struct page *page)
{
    bool is_quiet = check_report_files(args);
    fatinspect_scan *scan =
        scan_paths(args, args->operands, args->operand_count, FATINSPECT_READ_HIDDEN);
    size_t count;
    const fatinspect_file **files = files_with_code(scan, &count);
    unsigned tables = tables_from(args, count);
    unsigned of_kernels = TABLE_BIT(KERNEL) | TABLE_BIT(FAMILY) | TABLE_BIT(DUPLICATE);
    unsigned flags = (tables & of_kernels ? FATINSPECT_SIZE_KERNELS : 0U) |
                     (tables & TABLE_BIT(SOURCE) ? FATINSPECT_SIZE_SOURCES : 0U) |
                     (tables & TABLE_BIT(TARGET) ? FATINSPECT_SIZE_LOSSES : 0U);
    fatinspect_error *error = NULL;
    fatinspect_sizes *sizes = fatinspect_sizes_new(files, count, flags, &error);
    die_on(error);
    progress_clear();
    report_trouble(sizes, count);
    if (args->json)
        write_sizes_json(stdout, scan, sizes, tables, top_from(args, 0));
    else if (!is_quiet)
        print_sizes(page, scan, sizes, tables, top_from(args, 10));
    write_page_file(args, scan, &(struct gpus){0}, NULL);
    fatinspect_sizes_free(sizes);
    free(files);
    fatinspect_scan_free(scan);
    return EXIT_PASSED;
}

static const struct option_spec options[] = {
    {"by", "LIST", "tables: arch, kind, file, fatbin, source, kernel, template, duplicate"},
    {"group", NULL, "count the instances of a template together"},
    {"top", "N", "rows in each table; 0 for all (default: 10; JSON: all)"},
    {.group = "html"},
    INPUT_OPTIONS,
    {0},
};

const struct command size_command = {
    .name = "size",
    .operands = "PATH...",
    .summary = "Show where the bytes go: by arch, kind, source and kernel",
    .details =
        "The tables by kind, file, fatbin and source are quick. The others decode every image.\n\n"
        "  fatinspect size libtorch_cuda.so --by arch,template\n",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = options,
    .run = run,
};
