#include "gate/acceptance.h"

#include "core/kernel/allow.h"
#include "gate/baseline.h"
#include "report/kinds.h"
#include "report/rules.h"

static bool are_known(const char *const *list, const char *verb, fatinspect_error **error)
{
    for (; list && *list; list++)
        if (!fatinspect_code_is_known(*list, verb, error))
            return false;
    return true;
}

bool fatinspect_acceptance_start(const fatinspect_policy *policy, struct baseline *baseline,
                                 fatinspect_error **error)
{
    return are_known(policy->allow, "allowed", error) && are_known(policy->deny, "denied", error) &&
           (!policy->baseline || fatinspect_baseline_load(policy->baseline, baseline, error));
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

bool fatinspect_acceptance_apply(const fatinspect_policy *policy, struct baseline *baseline,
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
