/* The size of all GPU code in two releases, and the budget for its growth. */
#pragma once

#include "report/report.h"

struct growth {
    const char *text; /* NULL if there is no budget */
    double percent;
    uint64_t bytes;
};

/* `text` may be NULL. */
bool fatinspect_growth_parse(const char *text, struct growth *growth, fatinspect_error **error);
bool fatinspect_report_growth(fatinspect_report *report, const fatinspect_scan *before,
                              const fatinspect_scan *after, struct growth budget,
                              fatinspect_error **error);
