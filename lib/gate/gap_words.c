/*
 * Writes the messages for the gaps that a check found. If several GPUs have the same gap, each GPU
 * gets a finding. These findings share one message that names all the GPUs, so the gap is printed
 * once.
 */
#include "core/kernel/works.h"
#include "core/verdict/advice.h"
#include "gate/policy.h"

#include <inttypes.h>
#include <stdlib.h>

struct twins {
    struct joint_gap gap;
    fatinspect_finding *findings[MOST_JOINT_GPUS];
};

/* Words about a driver name it, so such gaps go together only under the same driver. */
static struct words kind_of_gap(const fatinspect_finding *finding)
{
    const fatinspect_answer *answer = finding->gap_answer;
    const fatinspect_gap *gap = finding->kernels;
    bool is_about_driver = answer->blockers & DRIVER_BLOCKERS;
    bool is_about_gpu = (answer->blockers & ~(LACK_OF_CODE | DRIVER_BLOCKERS)) ||
                        (answer->blockers & BLOCKER(DRIVER_PREDATES_GPU)) ||
                        (is_about_driver && (answer->blockers & LACK_OF_CODE));
    return fatinspect_words(
        "%s %d %d %p %zu %" PRIx64 " %u %u %u", finding->code, finding->severity, finding->allowed,
        finding->whole_file ? NULL : (const void *)answer->fatbin, gap ? gap->kernel_count : 0,
        answer->blockers, is_about_gpu ? answer->device->arch : 0,
        is_about_driver ? judged_driver(answer->device).cuda : 0,
        is_about_driver ? answer->oldest_driver : 0);
}

static bool put_into_words(fatinspect_report *report, struct twins *twins, fatinspect_error **error)
{
    char why[FATINSPECT_TEXT_SIZE];
    char advice[FATINSPECT_TEXT_SIZE];
    const fatinspect_gap *kernels = twins->findings[0]->kernels;
    fatinspect_answer answer = *twins->gap.answers[0];
    for (size_t i = 0; i < twins->gap.count; i++)
        answer.intent = MAX(answer.intent, twins->gap.answers[i]->intent);
    if (!fatinspect_leave_out_intended_gaps(&answer, error))
        return false;
    answer.joint = &twins->gap;
    fatinspect_gap gap = kernels ? *kernels : (fatinspect_gap){0};
    gap.answer = &answer;
    const char *message = kernels && kernels->answer == twins->gap.answers[0]
                              ? fatinspect_gap_why(&gap, why, sizeof why)
                              : fatinspect_answer_why(&answer, why, sizeof why);
    const char *meaning =
        is_intended(&answer) ? NULL : fatinspect_cuda_error_text(answer.cuda_error);
    struct words whole =
        meaning && answer.cuda_error > 0
            ? fatinspect_words("%s Expect error %d, %s%s", message, answer.cuda_error, meaning,
                               ends_with(meaning, ".") ? "" : ".")
            : fatinspect_words("%s", message);
    message = whole.s;
    const char *remedy = fatinspect_answer_advice(&answer, advice, sizeof advice);
    if (!keep_copy(&report->arena, &message, error) || !keep_copy(&report->arena, &remedy, error))
        return false;
    for (size_t i = 0; i < twins->gap.count; i++) {
        twins->findings[i]->message = message;
        twins->findings[i]->remedy = remedy;
    }
    return true;
}

bool fatinspect_word_gaps(fatinspect_report *report, size_t first, fatinspect_error **error)
{
    struct map by_kind = {0};
    ARRAY(struct twins *) all = {0};
    bool ok = true;
    for (size_t i = first; ok && i < report->findings.count; i++) {
        fatinspect_finding *finding = &report->findings.items[i];
        if (!finding->gap_answer)
            continue;
        void **slot = fatinspect_map_slot(&by_kind, kind_of_gap(finding).s, error);
        struct twins *twins = slot ? *slot : NULL;
        if (slot && (!twins || twins->gap.count == MOST_JOINT_GPUS)) {
            twins = *slot = fatinspect_arena_alloc(&by_kind.entries, 1, sizeof *twins, error);
            twins = twins && PUSH(all, twins, error) ? twins : NULL;
        }
        if (!(ok = twins != NULL))
            continue;
        twins->findings[twins->gap.count] = finding;
        twins->gap.answers[twins->gap.count++] = finding->gap_answer;
    }
    FOR_EACH (twins, all)
        ok = ok && put_into_words(report, *twins, error);
    free(all.items);
    fatinspect_map_release(&by_kind);
    return ok;
}
