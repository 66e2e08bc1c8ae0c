/* The summary: its two forms as text, and its packages. */
#pragma once

#include "common/file_result.h"
#include "core/text/json.h"
#include "render/answer_text.h"

/*
 * One file, on one screen. The result needs its toolkit, sizes and summary. `driver` is the CUDA
 * version that the summary was made for, or 0.
 */
void print_file_summary(struct page *page, const struct file_result *result, unsigned driver);

/* Many files, a line each. `flags` are as for file_result_new(), and must ask for the toolkit. */
void print_file_table(struct page *page, const fatinspect_file *const *files, size_t count,
                      const struct gpus *gpus, unsigned flags);

/* Says what a summary, which goes by headers, does not see. */
void print_what_was_not_read(struct page *page, bool toolkits_are_exact, bool has_gpus);

/* Accounts for the files of a scan that have no line of their own. */
void print_other_files(struct page *page, const fatinspect_scan *scan, size_t with_code);

/* The end of a summary: whether each package runs as a whole. */
struct package_result {
    const char *name;
    fatinspect_intent *intents; /* by GPU: the worst among its gaps */
};

/* `gpus` are those that were asked for or, with `are_all_known`, one of each known capability. */
struct package_results {
    const struct gpus *gpus;
    bool are_all_known;
    struct package_result *items;
    size_t count;
};

void print_packages(struct page *page, const struct package_results *results);
void json_packages(struct json *json, const struct package_results *results);
