/* The rules and include patterns that select nothing, as after a typo or a rename. */
#pragma once

#include "report/report.h"
#include "report/rules.h"

/* `rules` may be NULL. */
bool fatinspect_report_unused(fatinspect_report *report, const fatinspect_scan *scan,
                              const fatinspect_rules *rules, fatinspect_error **error);
