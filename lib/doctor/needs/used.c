/* Reports what failed in a traced run: kernels, and calls to the driver. */
#include "report/used.h"

#include "doctor/explain/remedies.h"

#include <stdlib.h>

struct subject {
    struct diagnosis *diagnosis;
    struct binary *binary;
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
        .was_met = true,
        .symptoms = is_stub ? SYMPTOM_TRAP
                    : fails ? SYMPTOM_NO_IMAGE | SYMPTOM_PTX | SYMPTOM_BAD_IMAGE
                            : 0,
    };
    /* After a run here, the finding on the whole file leads, since it has the remedy. */
    if (fails && subject->diagnosis->run && finding.intent) {
        details.cause = CAUSE_UNTOLD;
        subject->binary->has_failed = true;
    }
    if (finding.severity == FATINSPECT_SEVERITY_ERROR)
        details.headline = DIAGNOSIS_TEXT(
            subject->diagnosis, "The traced run called kernels of %s that %s on %s.",
            owner_label(subject->binary), is_stub ? "are stubs" : "cannot run", finding.subject);
    return fatinspect_diagnosis_add_finding(subject->diagnosis, details, "%s", finding.message);
}

static bool weigh(struct diagnosis *diagnosis, const struct used_files *used, struct binary *binary)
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

static bool report_call(struct diagnosis *diagnosis, const struct failed_call *call)
{
    static const char hiding[] = "CUDA_VISIBLE_DEVICES=";
    bool is_hidden =
        starts_with(call->detail, hiding) && (call->cuda_error == 100 || call->cuda_error == 101);
    struct finding_details details = {"call-failed",
                                      FATINSPECT_SEVERITY_ERROR,
                                      fatinspect_binary_at(diagnosis, call->caller),
                                      .subject = call->function,
                                      .remedy = "Check that `nvidia-smi` works for this user.",
                                      .symptoms =
                                          fatinspect_symptoms_of_cuda_error(call->cuda_error),
                                      .cause = CAUSE_UNTOLD};
    struct words message = fatinspect_failed_call_text(call);
    if (details.binary && !details.binary->package && !has_gpu_code(details.binary))
        details.binary = NULL; /* such as the C library, whose pthread_once() made the call */
    if (asks_for_function(call)) {
        details.severity = FATINSPECT_SEVERITY_WARNING;
        details.remedy = "Upgrade the driver, or install a build for an older CUDA.";
        details.symptoms = ALL_SYMPTOMS;
        details.only_if_cause = true;
        details.is_named = error_mentions(
            diagnosis, fatinspect_words("%.*s", (int)strcspn(call->detail, " "), call->detail).s);
    } else if (fatinspect_trace_used_gpu(diagnosis->run)) {
        details.severity =
            FATINSPECT_SEVERITY_NOTE; /* another process, or another try, got there */
    } else if (is_hidden) {
        details.remedy =
            "Run `unset CUDA_VISIBLE_DEVICES`, and make sure that the program does not set it.";
        details.cause = CAUSE_NO_DRIVER;
        details.cause_subject = "";
        details.is_named = true;
    }
    details.headline = DIAGNOSIS_TEXT(diagnosis, "%s", message.s);
    return diagnosis->went_well ||
           fatinspect_diagnosis_add_finding(diagnosis, details, "%s", message.s);
}

/* What the trace itself found, unless a finding on that file has told it. */
static bool pass_on(struct diagnosis *diagnosis, const fatinspect_finding *finding)
{
    const struct finding_kind *kind = fatinspect_kind_of(finding->code);
    struct binary *binary = fatinspect_binary_at(diagnosis, finding->path);
    if (kind->topic && equal(kind->topic, "unseen") &&
        finding->severity != FATINSPECT_SEVERITY_NOTE)
        return (finding->subject && equal(finding->subject, DRIVER_NAME)) ||
               fatinspect_diagnosis_unchecked(diagnosis, ALL_SYMPTOMS, "%s", finding->message);
    if (!kind->code || finding->severity == FATINSPECT_SEVERITY_NOTE ||
        (binary && binary->has_failed) || equal(kind->code, "call-failed") ||
        equal(kind->code, "stub-launched") || (!kind->topic && !diagnosis->went_well))
        return true;
    struct finding_details details = {kind->code,
                                      finding->severity,
                                      binary,
                                      .subject = finding->subject,
                                      .remedy = finding->remedy,
                                      .symptoms = kind->topic ? diagnosis->told.symptoms : 0,
                                      .was_met = true,
                                      .cause = CAUSE_UNTOLD};
    return fatinspect_diagnosis_add_finding(diagnosis, details, "%s", finding->message);
}

static bool tell_rest_of_run(struct diagnosis *diagnosis)
{
    FOR_EACH (call, diagnosis->run->calls)
        if (!report_call(diagnosis, call))
            return false;
    FOR_EACH (finding, diagnosis->run->report->findings)
        if (!pass_on(diagnosis, finding))
            return false;
    return true;
}

bool fatinspect_judge_use(struct diagnosis *diagnosis)
{
    const fatinspect_trace *trace = diagnosis->run ? diagnosis->run : diagnosis->request.used;
    if (!trace)
        return true;
    struct used_files used = {0};
    bool ok = fatinspect_find_used_files(trace, diagnosis->scan, &used, diagnosis->error);
    FOR_EACH (binary, diagnosis->binaries)
        ok = ok && (!has_gpu_code(*binary) || weigh(diagnosis, &used, *binary));
    ok = ok && (diagnosis->run ? tell_rest_of_run(diagnosis)
                               : fatinspect_tell_unweighed(trace, &used, add,
                                                           &(struct subject){diagnosis}, NULL));
    free(used.pairs.items);
    return ok;
}
