/* Prints the table of `kernels`, one fatbin at a time. */
#pragma once

#include "render/file_json.h"
#include "render/page.h"

struct kernel_counts {
    size_t kernels, stubs, smaller_blocks;
    size_t verdicts[FATINSPECT_VERDICT_NATIVE + 1];
};

/* What was not compared with the chosen images. */
struct unread_counts {
    size_t fatbins; /* whose catalogs are not complete */
    size_t ptx;     /* images that a cubin stood for */
};

struct kernel_table {
    const struct gpus *gpus;
    const struct kernel_filter *filter;
    bool mangled, wide;
    struct kernel_counts *counts;       /* by GPU; one if there is none */
    size_t left_out;                    /* fatbins that have no part in a verdict */
    const fatinspect_file *latest_file; /* whose heading was printed last */
};

void kernel_table_add(struct page *page, struct kernel_table *table,
                      const struct file_result *result, const fatinspect_catalog *catalog);
void print_kernel_totals(struct page *page, const struct kernel_table *table,
                         struct unread_counts unread);

/* Ends the output that json_files_start() began. */
void json_kernels_finish(struct json *json, const fatinspect_scan *scan,
                         struct unread_counts unread);
