/*
 * Decides which findings fail a check or a diff. It applies `allow`, `deny`, the rules for whole
 * files, and the baseline.
 */
#include "gate/gate.h"

#include "core/kernel/allow.h"

#include <stdlib.h>

static bool are_known(const char *const *list, const char *verb, fatinspect_error **error)
{
    for (; list && *list; list++)
        if (!fatinspect_code_is_known(*list, verb, error))
            return false;
    return true;
}

fatinspect_report *fatinspect_gate_start(struct gate *gate, fatinspect_policy *policy,
                                         const fatinspect_scan *scan, fatinspect_error **error)
{
    if (!are_known(policy->allow, "allowed", error) || !are_known(policy->deny, "denied", error) ||
        (policy->baseline && !fatinspect_baseline_load(policy->baseline, &gate->baseline, error)) ||
        !(gate->report = fatinspect_report_new(error)))
        return NULL;
    if (policy->rules)
        gate->rules = *policy->rules;
    gate->rules.excused = &gate->excused;
    policy->rules = &gate->rules;
    gate->policy = policy;
    gate->report->checked = scan;
    return gate->report;
}

static void deny(const fatinspect_policy *policy, fatinspect_report *report)
{
    FOR_EACH (finding, report->findings)
        if (fatinspect_list_has(policy->deny, finding->code))
            finding->severity = FATINSPECT_SEVERITY_ERROR;
}

/* Findings about kernels were sorted by the rules when they were made. */
static bool is_excused_for_file(struct ruler *ruler, const fatinspect_finding *finding)
{
    return finding->file && (!finding->kernels || starts_with(finding->code, "used-")) &&
           fatinspect_ruling_on(ruler, (struct ruled_code){finding->file}, finding->code,
                                finding->lacked_arch) == EXCUSED;
}

static bool accept_findings(const fatinspect_policy *policy, struct baseline *baseline,
                            fatinspect_report *report, fatinspect_error **error)
{
    struct ruler ruler = {policy->rules};
    deny(policy, report);
    bool ok = fatinspect_baseline_apply(baseline, report, error);
    deny(policy, report); /* for the notes on the baseline itself */
    FOR_EACH (finding, report->findings)
        if (!finding->gap_reason && !finding->error)
            finding->allowed |= fatinspect_list_has(policy->allow, finding->code) ||
                                is_excused_for_file(&ruler, finding);
    return fatinspect_ruler_finish(&ruler, error) && ok;
}

fatinspect_report *fatinspect_gate_finish(struct gate *gate, bool ok, fatinspect_error **error)
{
    ok = ok && accept_findings(gate->policy, &gate->baseline, gate->report, error);
    fatinspect_baseline_release(&gate->baseline);
    free(gate->excused.items);
    if (ok)
        return gate->report;
    fatinspect_report_free(gate->report);
    return NULL;
}
