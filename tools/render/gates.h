/* Prints the results of `check` and `diff`. findings.h prints the findings inside them. */
#pragma once

#include "common/inputs.h"
#include "render/page.h"

void print_check(struct page *page, const struct args *args, const fatinspect_scan *scan,
                 const struct gpus *gpus, const fatinspect_report *report);
void write_check_json(FILE *out, const fatinspect_scan *scan, const struct gpus *gpus,
                      const fatinspect_report *report);
/* `is_complete` is false if an input could not be read. `top` is as for print_changes(). */
void print_diff(struct page *page, const fatinspect_report *report, bool is_complete, bool all,
                size_t top);
void write_diff_json(FILE *out, const fatinspect_scan *before, const fatinspect_scan *after,
                     const struct gpus *gpus, const fatinspect_report *report);
