#include "smoke/results.h"

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"verified",   "empty",  "allowed-gap", "gap",
                                        "unverified", "failed", "crashed",     "timed-out"};
    return names[outcome];
}

bool was_tried(const struct fatbin_result *result)
{
    return result->predicted || result->ending || result->failure.texts[0];
}

static bool predicts_run(struct prediction predicted)
{
    return predicted.verdict == FATINSPECT_VERDICT_NATIVE ||
           predicted.verdict == FATINSPECT_VERDICT_JIT;
}

/* The CUDA runtime stops at these, and the bare driver need not. */
static bool fails_in_runtime(struct prediction predicted)
{
    return predicted.reason == FATINSPECT_REASON_TOOLKIT_TOO_NEW ||
           predicted.reason == FATINSPECT_REASON_STARTUP_FAILS;
}

/* Such a kernel loads, and the driver refuses its launch. */
static bool fails_at_launch(struct prediction predicted)
{
    return predicted.reason == FATINSPECT_REASON_BLOCK_TOO_LARGE ||
           predicted.reason == FATINSPECT_REASON_CLUSTER_TOO_LARGE;
}

static bool contradicts(const struct fatbin_result *result, struct prediction predicted,
                        int cuda_error)
{
    return predicted.cuda_error >= 0 && !fails_in_runtime(predicted) &&
           !result->module.lacks_link && predicted.cuda_error != cuda_error;
}

bool module_disagrees(const struct fatbin_result *result)
{
    enum {
        CUDA_NOT_FOUND = 500 /* comes from looking up a kernel in a module that did load */
    };
    struct prediction predicted = result->prediction.predicted;
    if (predicted.cuda_error == CUDA_NOT_FOUND)
        predicted.cuda_error = 0;
    return result->loaded && contradicts(result, predicted, result->module.cuda_error);
}

/* A module that disagrees is counted once, not for each kernel. */
bool kernel_disagrees(const struct fatbin_result *result, const struct message *kernel)
{
    if (module_disagrees(result))
        return false;
    if (kernel->is_unforeseen)
        return predicts_run(kernel->predicted);
    if (fails_at_launch(kernel->predicted)) {
        bool launch_was_tried = kernel->stage != FATINSPECT_STAGE_LOADED || kernel->cuda_error;
        return launch_was_tried && contradicts(result, kernel->predicted, kernel->cuda_error);
    }
    return contradicts(result, kernel->predicted,
                       kernel->stage == FATINSPECT_STAGE_NONE ? kernel->cuda_error : 0);
}

static enum outcome gap_outcome(const struct fatbin_result *result, struct prediction predicted)
{
    if (predicts_run(predicted) && !result->module.lacks_link)
        return OUTCOME_FAILED;
    const struct args *args = result->plan->args;
    const fatinspect_answer *part = fatinspect_answer_fatbin(result->file_answer, predicted.fatbin);
    bool is_denied = *args->deny && part && fatinspect_answer_is_specialised(part);
    if (!is_denied && fatinspect_answer_accepts_gap(result->file_answer, predicted.fatbin,
                                                    predicted.reason, args->allow))
        return OUTCOME_ALLOWED_GAP;
    return predicts_run(predicted) ? OUTCOME_UNVERIFIED : OUTCOME_GAP;
}

enum outcome kernel_outcome(const struct fatbin_result *result, const struct message *kernel)
{
    if (kernel->stage == FATINSPECT_STAGE_NONE || fails_in_runtime(kernel->predicted) ||
        fails_at_launch(kernel->predicted))
        return gap_outcome(result, kernel->predicted);
    return kernel->cuda_error ? OUTCOME_FAILED : OUTCOME_VERIFIED;
}

enum outcome fatbin_outcome(const struct fatbin_result *result)
{
    if (result->ending || result->failure.texts[0])
        return result->ending ? result->ending : OUTCOME_FAILED;
    enum outcome worst = OUTCOME_VERIFIED;
    for (size_t i = 0; i < result->kernel_count; i++) {
        enum outcome outcome = kernel_outcome(result, &result->kernels[i]);
        worst = outcome > worst ? outcome : worst;
    }
    if (result->kernel_count || !result->module.cuda_error)
        return worst;

    struct prediction predicted = result->prediction.predicted;
    bool all_readable = true;
    for (size_t i = 0; i < fatinspect_fatbin_image_count(result->fatbin); i++) {
        fatinspect_kind kind = fatinspect_image_kind(fatinspect_fatbin_image(result->fatbin, i));
        all_readable &= kind == FATINSPECT_KIND_CUBIN || kind == FATINSPECT_KIND_PTX;
    }
    bool harmless = fatinspect_answer_has_kernels(result->file_answer) ||
                    fatinspect_answer_reason(result->file_answer) == FATINSPECT_REASON_NO_KERNELS;
    return all_readable && harmless && !predicts_run(predicted) ? OUTCOME_EMPTY
                                                                : gap_outcome(result, predicted);
}

struct tally run_tally(const struct run *run, const fatinspect_file *file)
{
    struct tally tally = {0};
    for (const struct fatbin_result *result = run->results;
         result < run->results + run->result_count; result++) {
        if (!was_tried(result) || (file && fatinspect_fatbin_file(result->fatbin) != file))
            continue;
        tally.fatbins++;
        tally.fatbin_outcomes[fatbin_outcome(result)]++;
        tally.disagreements += module_disagrees(result);
        for (const struct message *kernel = result->kernels;
             kernel && kernel < result->kernels + result->kernel_count; kernel++) {
            tally.kernels++;
            tally.stubs += kernel->is_stub;
            tally.stages[kernel->stage]++;
            tally.kernel_outcomes[kernel_outcome(result, kernel)]++;
            tally.disagreements += kernel_disagrees(result, kernel);
        }
    }
    return tally;
}

bool tally_passed(const struct tally *tally)
{
    size_t failures = tally->disagreements;
    for (enum outcome outcome = OUTCOME_GAP; outcome < OUTCOME_COUNT; outcome++)
        failures += tally->fatbin_outcomes[outcome];
    return !failures;
}

bool run_has_gaps(const struct run *run, size_t file)
{
    struct tally tally = run_tally(run, fatinspect_scan_file(run->plan->scan, file));
    return tally.fatbin_outcomes[OUTCOME_GAP] && !fatinspect_answer_runs(run->answers[file]);
}

void run_name_gaps(const struct run *run)
{
    fatinspect_error *error = NULL;
    for (size_t i = 0; i < fatinspect_scan_file_count(run->plan->scan); i++)
        if (run_has_gaps(run, i))
            fatinspect_answer_name_gaps(run->answers[i], &error);
    die_on(error);
    progress_clear();
}
