/*
 * The code that a check and a diff share: how they start and finish, and the findings about rules.
 */
#pragma once

#include "gate/baseline.h"
#include "report/report.h"
#include "report/rules.h"

/* One check or diff. Start with all zero. */
struct gate {
    const fatinspect_policy *policy;
    fatinspect_report *report;
    struct baseline baseline;
    fatinspect_rules rules; /* a copy of the policy's, which notes what they excuse */
    excuses excused;
};

static inline bool are_devices_given(const fatinspect_policy *policy, fatinspect_error **error)
{
    for (size_t i = 0; i < policy->device_count; i++)
        if (!given(policy->devices && policy->devices[i], error))
            return false;
    return true;
}

/*
 * Checks `allow` and `deny`, and loads the baseline, before any long work. Makes the policy use
 * the gate's rules. Returns an empty report on `scan`, or NULL. Finish the gate either way.
 */
fatinspect_report *fatinspect_gate_start(struct gate *gate, fatinspect_policy *policy,
                                         const fatinspect_scan *scan, fatinspect_error **error);
/* Releases the gate. If `ok`, settles which findings fail, and hands the report over. */
fatinspect_report *fatinspect_gate_finish(struct gate *gate, bool ok, fatinspect_error **error);

/* Reports the rules and include patterns that select nothing. */
bool fatinspect_report_unused(struct gate *gate, fatinspect_error **error);
/* Reports each rule that names one source, and has excused several. */
bool fatinspect_report_namesakes(struct gate *gate, fatinspect_error **error);
/* Whether two fatbins have so few kernels in common that they came from different files. */
bool fatinspect_are_namesakes(const fatinspect_fatbin *a, const fatinspect_fatbin *b, bool *are,
                              fatinspect_error **error);
