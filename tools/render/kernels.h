/* The output of `kernels`, one fatbin's catalog at a time. */
#pragma once

#include "common/kernel_filter.h"
#include "render/file_json.h"
#include "render/page.h"

/* What was not compared with the chosen images. */
struct unread_counts {
    size_t fatbins; /* whose catalogs are not complete */
    size_t ptx;     /* images that a cubin stood for */
};

/* Writes a fatbin's object, with the kernels that pass the filter. */
void json_catalog(struct json *json, const struct file_result *result,
                  const fatinspect_catalog *catalog, const struct kernel_filter *filter);

/* Ends the output that json_files_start() began. */
void json_kernels_finish(struct json *json, const fatinspect_scan *scan,
                         struct unread_counts unread);

struct kernel_counts {
    size_t kernels, stubs, smaller_blocks;
    size_t verdicts[FATINSPECT_VERDICT_NATIVE + 1];
};

struct kernel_table {
    const struct gpus *gpus;
    const struct kernel_filter *filter;
    bool mangled, wide;
    struct kernel_counts *counts;       /* by GPU; one if there is none */
    size_t left_out;                    /* fatbins that have no part in a verdict */
    const fatinspect_file *latest_file; /* whose heading was printed last */
};

struct kernel_table kernel_table_start(const struct gpus *gpus, const struct kernel_filter *filter);
void kernel_table_add(struct page *page, struct kernel_table *table,
                      const struct file_result *result, const fatinspect_catalog *catalog);
/* Prints the totals. */
void print_kernel_totals(struct page *page, const struct kernel_table *table,
                         struct unread_counts unread);
void kernel_table_release(struct kernel_table *table);
