#include "gate/acceptance.h"

#include "core/kernel/allow.h"
#include "gate/baseline.h"
#include "report/rules.h"

/* Beside the reasons. */
static const char *const codes[] = {
    /* clang-format off */
    "partial", "unknown", SPECIALISED, "intended", "undecided",
    "jit", "stub", "not-compared", "used-kernel-fails", "used-stub",
    "arch-missing", "arch-surplus", "ptx-missing", "floor-too-high", "floor-too-low",
    "needs-newer-driver", "size-over-budget", "code-over-budget",
    "registers-over-budget", "stack-over-budget", "shared-over-budget", "block-too-small",
    "not-measured", "debug-build", "line-info",
    "rule-unused", "rule-ambiguous", "ambiguous-list",
    "baseline-unused", "baseline-ambiguous", "baseline-unbounded",
    "gpu-lost", "native-to-jit", "kernels-lost", "driver-raised", "file-lost", "growth-over-budget",
    "gap-added", "kernels-changed", "block-limit-fell", "stack-grew",
    "gpu-gained", "jit-to-native", "kernels-gained", "kernels-moved", "driver-lowered",
    "file-gained", "size-changed",
    /* clang-format on */
};

bool fatinspect_code_is_known(const char *code, const char *verb, fatinspect_error **error)
{
    for (fatinspect_reason reason = FATINSPECT_REASON_NO_IMAGE; fatinspect_reason_name(reason);
         reason++)
        if (fatinspect_spells_code(code, fatinspect_reason_name(reason)) &&
            reason != FATINSPECT_REASON_NO_GPU_CODE && reason != FATINSPECT_REASON_FILE_NOT_READ)
            return true;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (fatinspect_spells_code(code, codes[i]))
            return true;
    return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "'%s' cannot be %s: name a finding's code, such as %s", code, verb,
                equal(verb, "allowed") ? "specialised, or the verdict partial or unknown"
                                       : "kernel-missing");
}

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
