/* Source files that have the same name. A binary keeps no folders, so only their kernels differ. */
#pragma once

#include "report/report.h"
#include "report/rules.h"

/* Whether two fatbins have so few kernels in common that they came from different files. */
bool fatinspect_are_namesakes(const fatinspect_fatbin *a, const fatinspect_fatbin *b, bool *are,
                              fatinspect_error **error);

/* The rules of one check or diff, and what they have excused. All zero is empty. */
struct watched_rules {
    fatinspect_rules rules;
    excuses excused;
};

/* Makes the policy use a copy of its rules. free(watched->excused.items) releases that. */
void fatinspect_watch_rules(struct watched_rules *watched, fatinspect_policy *policy);
/* Reports each rule that names one source, and has excused several. */
bool fatinspect_report_namesakes(fatinspect_report *report, struct watched_rules *watched,
                                 fatinspect_error **error);
