/* Reports single kernels that cannot be launched, although their fatbin loads. */
#include "core/verdict/advice.h"
#include "doctor/diagnosis.h"
#include "report/troubles.h"

/* NVIDIA's libraries launch these only on GPUs that support them, even when linked statically. */
static bool are_picked_by_gpu(const fatinspect_gap *kernels)
{
    for (size_t i = 0; i < kernels->kernel_count; i++)
        if (!fatinspect_library_with_kernels_like(kernels->families[i]) &&
            !fatinspect_has_library_signature(kernels->kernels[i]))
            return false;
    return true;
}

static bool report(struct diagnosis *diagnosis, const struct binary *binary,
                   const fatinspect_device *device, enum trouble trouble,
                   const fatinspect_gap *kernels)
{
    char why[FATINSPECT_TEXT_SIZE];
    char advice[FATINSPECT_TEXT_SIZE];
    fatinspect_answer answer = fatinspect_trouble_answer(trouble, device);
    struct text text = text_in(advice, sizeof advice);
    fatinspect_advise(&answer, product_of(binary), &text);
    struct finding_details details = {
        fatinspect_reason_name(answer.reason),
        /* Released packages leave kernels out on purpose, and their host code knows it. */
        trouble == IS_MISSING && binary->package ? FATINSPECT_SEVERITY_NOTE
                                                 : FATINSPECT_SEVERITY_WARNING,
        binary,
        .subject = device->target.s,
        .remedy = answer.driver_helps ? advice
                                      : "Do nothing unless the program calls these kernels. If it "
                                        "does, turn that feature off, or use a build that has them "
                                        "for this GPU. A newer driver will not help.",
        .kernels = kernels,
        .symptoms = answer.driver_helps ? SYMPTOM_OLD_DRIVER : SYMPTOM_NO_IMAGE,
        .only_if_cause = trouble == IS_MISSING && are_picked_by_gpu(kernels),
    };
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "On %s, %s cannot be launched: %s. %s", device->target.s,
        fatinspect_count_text(kernels->kernel_count, "kernel").s, kernels->label,
        fatinspect_answer_why(&answer, why, sizeof why));
}

static bool search(struct diagnosis *diagnosis, const struct binary *binary,
                   const fatinspect_answer *answer)
{
    struct troubles troubles;
    fatinspect_error *cause = NULL;
    if (!fatinspect_find_troubles(answer, diagnosis->request.flags & FATINSPECT_DEEP, NULL,
                                  &diagnosis->report->arena, &troubles, &cause))
        return fatinspect_diagnosis_failure(diagnosis, binary->shown, binary, cause);
    for (enum trouble trouble = IS_MISSING; trouble < TROUBLE_COUNT; trouble++)
        if (troubles.kernels[NO_RULING][trouble] &&
            !report(diagnosis, binary, answer->device, trouble,
                    troubles.kernels[NO_RULING][trouble]))
            return false;
    return (!troubles.uncompared || answer->damage ||
            fatinspect_diagnosis_unchecked(
                diagnosis, SYMPTOM_NO_IMAGE,
                "Some images of %s, which are damaged or too many to compare.",
                base_name(binary->path)));
}

bool fatinspect_judge_kernels(struct diagnosis *diagnosis)
{
    bool deep = diagnosis->request.flags & FATINSPECT_DEEP;
    bool any_passed_over = false;
    if (diagnosis->run && !deep &&
        (fatinspect_trace_used_gpu(diagnosis->run) || !diagnosis->request.device_count))
        return true; /* the run has shown which kernels matter */
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        size_t unread = diagnosis->unread;
        for (size_t i = 0;
             has_own_code(binary) && i < diagnosis->devices.count && diagnosis->unread == unread;
             i++) {
            const fatinspect_answer *answer = binary->results[i].answer;
            if (!answer || answer->verdict < FATINSPECT_VERDICT_PARTIAL)
                continue;
            /* NVIDIA's libraries are large, and pick their kernels by GPU. */
            if (!deep && is_nvidia_library(binary)) {
                any_passed_over = true;
                continue;
            }
            /* In a file that fails, stubs are beside the point. */
            bool seeks_stubs = deep || is_intended(answer) || runs(answer->verdict);
            if (!search(diagnosis, binary, answer) ||
                (seeks_stubs && diagnosis->unread == unread &&
                 !fatinspect_judge_stubs(diagnosis, binary, i)))
                return false;
        }
    }
    return !any_passed_over ||
           fatinspect_diagnosis_unchecked(
               diagnosis, SYMPTOM_NO_IMAGE | SYMPTOM_TRAP,
               "Stubs and missing kernels in NVIDIA's libraries. To search for them, use --deep.");
}
