#include "render/answer_text.h"
#include "render/smoke.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_SHOWN = 20 /* kernels and fatbins of one file, without --verbose */
};

const char what_a_pass_means[] = "A pass shows that the driver loads each kernel and accepts a "
                                 "launch of it. It does not show that "
                                 "results are right, that a stub does its job, or that the host "
                                 "code picks these kernels and launches them well.";

struct label prediction_text(struct prediction predicted)
{
    const char *verdict = fatinspect_verdict_name(predicted.verdict);
    if (!predicted.cuda_error)
        return label_of("%s", verdict);
    return label_of("%s (%s%s)", verdict, fatinspect_reason_name(predicted.reason),
                    predicted.cuda_error > 0 ? label_of(", error %d", predicted.cuda_error).s : "");
}

struct label kernel_text(const struct message *kernel)
{
    const char *stage = fatinspect_stage_name(kernel->stage);
    if (!kernel->cuda_error)
        return label_of("%s", stage);
    return label_of("%s%s", kernel->stage ? label_of("%s, then ", stage).s : "",
                    cuda_error_text(kernel->cuda_error).s);
}

struct label fatbin_text(const struct run *run, const struct fatbin_result *result)
{
    const char *when = result->loaded ? "after it was loaded" : "while it was being loaded";
    if (result->ending == OUTCOME_TIMED_OUT)
        return label_of("timed out %s: no end within %g s (--timeout)", when, run->plan->timeout);
    if (result->ending)
        return label_of("the worker crashed %s (%s)", when,
                        result->signal ? strsignal(result->signal) : "it exited");
    if (!result->loaded)
        return label_of("it could not be read");
    if (result->module.lacks_link)
        return label_of("not shown: only from driver 525 on can we have code linked again, as the "
                        "CUDA runtime does");
    return result->module.cuda_error ? cuda_error_text(result->module.cuda_error)
                                     : label_of("loaded");
}

static void print_lead(struct page *page, bool disagrees, enum outcome outcome)
{
    print(page, "  ");
    if (disagrees)
        print_styled(page, STYLE_BAD, "DISAGREEMENT", 13);
    else
        print_styled(page, outcome >= OUTCOME_GAP ? STYLE_BAD : STYLE_PLAIN, outcome_name(outcome),
                     13);
}

static void print_kernel(struct page *page, const struct run *run,
                         const struct fatbin_result *result, const struct message *kernel)
{
    print_lead(page, kernel_disagrees(result, kernel), kernel_outcome(run->plan, result, kernel));
    print(page, "%s", kernel->is_stub ? "[stub] " : "");
    print_cut(page, plain(page, kernel->texts[1]), page->width ? page->width - 22 : 200);
    print(page, "%15sfatbin %zu; predicted: %s; driver: %s\n", "", kernel->predicted.fatbin,
          kernel->is_unforeseen ? "no such kernel" : prediction_text(kernel->predicted).s,
          kernel_text(kernel).s);
    if (*kernel->texts[2])
        print(page, "%15sits buffers now start with: %s\n", "", kernel->texts[2]);
}

static void print_module(struct page *page, const struct run *run,
                         const struct fatbin_result *result)
{
    print_lead(page, module_disagrees(result), fatbin_outcome(run->plan, result));
    print(page, "fatbin %zu at offset %" PRIu64, result->task.fatbin,
          fatinspect_fatbin_offset(result->fatbin));
    if (result->kernel_count)
        print(page, ", with %s such as %.80s", count_text(result->kernel_count, "kernel").s,
              plain(page, result->kernels[0].texts[1]));
    print(page, "\n%15spredicted: %s; driver: %s\n", "",
          result->predicted ? prediction_text(result->prediction.predicted).s : "nothing",
          fatbin_text(run, result).s);
    for (const char *line = result->loaded ? result->module.texts[0] : ""; *line;
         line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        print(page, "%15sJIT log: %s\n", "", plain(page, label_of("%.*s", length, line).s));
        line += length;
    }
}

/*
 * Whether to print one more line, of which `*count` came before. Disagreements are never left out.
 */
static bool has_room(const struct run *run, size_t *count, bool disagrees)
{
    return disagrees || run->plan->args->verbose || (*count)++ < MOST_SHOWN;
}

static void print_fatbin(struct page *page, const struct run *run,
                         const struct fatbin_result *result, size_t *count)
{
    bool verbose = run->plan->args->verbose || run->plan->kernel || *run->plan->patterns;
    enum outcome outcome = fatbin_outcome(run->plan, result);
    bool refused = result->module.cuda_error != 0;
    bool unnamed_gap = refused && outcome == OUTCOME_GAP && !result->kernel_count;
    if (module_disagrees(result) || result->ending || outcome == OUTCOME_UNVERIFIED ||
        (outcome == OUTCOME_FAILED && (refused || !result->loaded)) || unnamed_gap) {
        if (has_room(run, count, module_disagrees(result)))
            print_module(page, run, result);
    }
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct message *kernel = &result->kernels[i];
        bool notable = kernel_disagrees(result, kernel) ||
                       (!refused && kernel_outcome(run->plan, result, kernel) >= OUTCOME_GAP);
        if ((verbose || notable) && has_room(run, count, kernel_disagrees(result, kernel)))
            print_kernel(page, run, result, kernel);
    }
}

static void print_gaps(struct page *page, const fatinspect_answer *answer)
{
    char text[FATINSPECT_TEXT_SIZE];
    print_wrapped(page, "  Why: ", fatinspect_answer_why(answer, text, sizeof text));
    print_gap_list(page, answer, "       ");
    print_wrapped(page, "  Do:  ", fatinspect_answer_advice(answer, text, sizeof text));
}

static void print_counts(struct page *page, const struct tally *tally)
{
    print(page, "  %s in %s", count_text(tally->kernels, "kernel").s,
          count_text(tally->fatbins, "fatbin").s);
    const char *separator = ": ";
    for (fatinspect_stage stage = FATINSPECT_STAGE_LAUNCHED; stage > FATINSPECT_STAGE_NONE;
         stage--) {
        if (tally->stages[stage])
            print(page, "%s%zu %s", separator, tally->stages[stage], fatinspect_stage_name(stage));
        separator = tally->stages[stage] ? ", " : separator;
    }
    if (tally->stages[FATINSPECT_STAGE_NONE])
        print(page, "%s%zu not loaded", separator, tally->stages[FATINSPECT_STAGE_NONE]);
    if (tally->kernel_outcomes[OUTCOME_UNVERIFIED])
        print(page, " (%zu unverified)", tally->kernel_outcomes[OUTCOME_UNVERIFIED]);
    if (tally->kernel_outcomes[OUTCOME_ALLOWED_GAP])
        print(page, " (%zu allowed)", tally->kernel_outcomes[OUTCOME_ALLOWED_GAP]);
    print(page, "; %s\n",
          tally->disagreements ? count_text(tally->disagreements, "DISAGREEMENT").s
          : tally->kernel_outcomes[OUTCOME_UNVERIFIED] ? "no disagreement"
                                                       : "all as predicted");
    if (tally->stubs)
        print(page,
              "  Stubs, by a heuristic: %zu. `fatinspect kernels --stubs --device N` lists them.\n",
              tally->stubs);
}

static void print_file(struct page *page, const struct run *run, size_t index)
{
    const fatinspect_file *file = fatinspect_scan_file(run->plan->scan, index);
    struct tally tally = run_tally(run, file);
    if (!tally.fatbins)
        return;
    print(page, "\n%s%s%s: ", style(page, STYLE_BOLD), plain(page, fatinspect_file_path(file)),
          style(page, STYLE_PLAIN));
    print_styled(page, tally_passed(&tally) ? STYLE_GOOD : STYLE_BAD,
                 tally_passed(&tally) ? "passed" : "failed", 0);
    print(page, "\n");
    print_counts(page, &tally);
    size_t count = 0;
    for (size_t i = 0; i < run->result_count; i++)
        if (run->results[i].task.file == index && was_tried(&run->results[i]))
            print_fatbin(page, run, &run->results[i], &count);
    if (count > MOST_SHOWN)
        print(page, "  and %zu more, which --verbose shows\n", count - MOST_SHOWN);
    if (run_has_gaps(run, index))
        print_gaps(page, run->answers[index]);
}

static void print_run(struct page *page, const struct run *run)
{
    print(page, "%sDevice %d, %s (%s) with %s%s\n", style(page, STYLE_BOLD), run->device_number,
          plain(page, run->gpu.texts[0]), run->gpu.texts[1], driver_text(run->gpu.driver).s,
          style(page, STYLE_PLAIN));
    print(page, "Our probe kernel: as a cubin, %s; through PTX, %s\n", run->probe.texts[0],
          run->probe.texts[1]);
    for (size_t i = 0; i < fatinspect_scan_file_count(run->plan->scan); i++)
        print_file(page, run, i);
    print(page, "\n");
    if (run->apart)
        print(page,
              "Not tried: %s of embedded code, which --embedded includes, or in no device link.\n",
              count_text(run->apart, "fatbin").s);
}

void print_runs(struct page *page, const struct run *runs, size_t count, bool passed)
{
    for (size_t i = 0; i < count; i++)
        print_run(page, &runs[i]);
    print_styled(page, passed ? STYLE_GOOD : STYLE_BAD, passed ? "Passed." : "Failed.", 0);
    print(page, "\n");
    print_wrapped(page, "", what_a_pass_means);
}
