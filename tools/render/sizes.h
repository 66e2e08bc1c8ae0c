/* The output of `size`. */
#pragma once

#include "render/page.h"

#define TABLE_BIT(name) (1U << FATINSPECT_BY_##name)

/* The bit of the table that a word of --by names, or 0. */
unsigned size_table_named(const char *word);

/*
 * `tables` has a bit for each table to show. The long ones are cut at `top` rows, unless it is 0.
 */
void print_sizes(struct page *page, const fatinspect_scan *scan, const fatinspect_sizes *sizes,
                 unsigned tables, size_t top);
/* `sizes` is of the files of `scan` that hold GPU code. */
void write_sizes_json(FILE *out, const fatinspect_scan *scan, const fatinspect_sizes *sizes,
                      unsigned tables, size_t top);
