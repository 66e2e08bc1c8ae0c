/* Which findings fail a check or diff: `allow`, `deny`, rules for whole files, and baselines. */
#pragma once

#include "gate/baseline_file.h"
#include "report/report.h"

/* Checks the lists, and loads the baseline, before any long work. Release that either way. */
bool fatinspect_acceptance_start(const fatinspect_policy *policy, struct baseline *baseline,
                                 fatinspect_error **error);
bool fatinspect_acceptance_apply(const fatinspect_policy *policy, struct baseline *baseline,
                                 fatinspect_report *report, fatinspect_error **error);
