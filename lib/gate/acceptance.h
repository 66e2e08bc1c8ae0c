/* Which findings fail a check or diff: `allow`, `deny`, rules for whole files, and baselines. */
#pragma once

#include "gate/baseline_file.h"
#include "report/report.h"

/* Fails unless `allow` or `deny` may have this word. `verb` is "allowed" or "denied". */
bool fatinspect_code_is_known(const char *code, const char *verb, fatinspect_error **error);
/* Checks the lists, and loads the baseline, before any long work. Release that either way. */
bool fatinspect_acceptance_start(const fatinspect_policy *policy, struct baseline *baseline,
                                 fatinspect_error **error);
bool fatinspect_acceptance_apply(const fatinspect_policy *policy, struct baseline *baseline,
                                 fatinspect_report *report, fatinspect_error **error);
