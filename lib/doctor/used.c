/* Findings from the record of a run. */
#include "report/used.h"

#include "doctor/diagnosis.h"

#include <stdlib.h>

struct subject {
    struct diagnosis *diagnosis;
    const struct binary *binary;
};

static bool add(fatinspect_finding finding, void *data, fatinspect_error **error)
{
    (void)error; /* the diagnosis has its own */
    const struct subject *subject = data;
    const fatinspect_answer proof = {.intent = finding.intent, .evidence = finding.evidence};
    bool is_stub = equal(finding.code, "used-stub");
    bool fails = equal(finding.code, "used-kernel-fails");
    struct finding_details details = {
        finding.code,
        finding.severity,
        subject->binary,
        .subject = finding.subject,
        .remedy = finding.remedy,
        .kernels = finding.kernels,
        .gap = &proof,
        .symptoms = is_stub ? SYMPTOM_TRAP
                    : fails ? SYMPTOM_NO_IMAGE | SYMPTOM_PTX | SYMPTOM_BAD_IMAGE
                            : 0,
    };
    if (finding.severity == FATINSPECT_SEVERITY_ERROR)
        details.headline = DIAGNOSIS_TEXT(
            subject->diagnosis, "The traced run called kernels of %s that %s on %s.",
            owner_label(subject->binary), is_stub ? "are stubs" : "cannot run", finding.subject);
    return fatinspect_diagnosis_add_finding(subject->diagnosis, details, "%s", finding.message);
}

static bool weigh(struct diagnosis *diagnosis, const struct used_files *used,
                  const struct binary *binary)
{
    fatinspect_error *cause = NULL;
    for (size_t i = 0; i < diagnosis->devices.count && !cause && !*diagnosis->error; i++)
        if (binary->results[i].answer)
            fatinspect_weigh_use(used, binary->results[i].answer, product_of(binary),
                                 &diagnosis->report->arena, add,
                                 &(struct subject){diagnosis, binary}, &cause);
    return cause ? fatinspect_diagnosis_failure(diagnosis, binary->shown, binary, cause)
                 : !*diagnosis->error;
}

bool fatinspect_judge_use(struct diagnosis *diagnosis)
{
    if (!diagnosis->request.used)
        return true;
    struct used_files used = {0};
    bool ok = fatinspect_find_used_files(diagnosis->request.used, diagnosis->scan, &used,
                                         diagnosis->error);
    FOR_EACH (binary, diagnosis->binaries)
        ok = ok && (!has_gpu_code(*binary) || weigh(diagnosis, &used, *binary));
    ok = ok && fatinspect_tell_unweighed(diagnosis->request.used, &used, add,
                                         &(struct subject){diagnosis}, NULL);
    free(used.pairs.items);
    return ok;
}
