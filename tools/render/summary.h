/* The two forms of the summary as text. */
#pragma once

#include "common/file_result.h"
#include "render/answer_text.h"

/*
 * One file, on one screen. The result needs its toolkit, sizes and summary. `driver` is the CUDA
 * version that the summary was made for, or 0.
 */
void print_file_summary(struct page *page, const struct file_result *result, unsigned driver);

/* Many files, a line each. */
struct file_table {
    const struct gpus *gpus;
    size_t prefix; /* the length of the start that all paths share */
    int width;     /* of the column of paths */
    size_t file_count;
    uint64_t fatbins, stored;
    size_t (*verdicts)[FATINSPECT_VERDICT_NATIVE + 1]; /* counts, by GPU */
    struct marks_used marks;
    bool any_toolkit_inexact, has_layers, any_rare_target;
};

/* Prints the heading for these files. */
struct file_table file_table_start(struct page *page, const fatinspect_file *const *files,
                                   size_t count, const struct gpus *gpus);
/* The result needs its toolkit, sizes and main targets. */
void file_table_add(struct page *page, struct file_table *table, const struct file_result *result);
/* Prints the totals, and releases the table. */
void file_table_finish(struct page *page, struct file_table *table);

/* Says what a summary, which goes by headers, does not see. */
void print_what_was_not_read(struct page *page, bool toolkits_are_exact, bool has_gpus);

/* Accounts for the files of a scan that have no line of their own. */
void print_other_files(struct page *page, const fatinspect_scan *scan, size_t with_code);
