/* Accepting the findings that a baseline lists. */
#pragma once

#include "gate/baseline_file.h"
#include "report/report.h"

/* Marks the findings of a check that it lists. */
bool fatinspect_baseline_apply(struct baseline *baseline, fatinspect_report *report,
                               fatinspect_error **error);
