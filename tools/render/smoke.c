#include "render/smoke.h"

#include "render/answer_json.h"
#include "render/answer_text.h"
#include "render/junit.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_SHOWN = 20 /* kernels and fatbins of one file, without --verbose */
};

static const char what_a_pass_means[] =
    "A pass shows that the driver loads each kernel and accepts a launch of it. It does not show "
    "that results are right, that a stub does any work, or that the host code chooses these "
    "kernels and launches them correctly.";

/* Such as "none (no-image)". */
static struct label prediction_text(struct prediction predicted)
{
    const char *verdict = fatinspect_verdict_name(predicted.verdict);
    if (!predicted.cuda_error)
        return label_of("%s", verdict);
    return label_of("%s (%s%s)", verdict, fatinspect_reason_name(predicted.reason),
                    predicted.cuda_error > 0 ? label_of(", error %d", predicted.cuda_error).s : "");
}

/* Such as "loaded, then error 912, ...". */
static struct label kernel_text(const struct message *kernel)
{
    const char *stage = fatinspect_stage_name(kernel->stage);
    if (!kernel->cuda_error)
        return label_of("%s", stage);
    return label_of("%s%s", kernel->stage ? label_of("%s, then ", stage).s : "",
                    cuda_error_text(kernel->cuda_error).s);
}

/* What became of a fatbin as a whole. */
static struct label fatbin_text(const struct fatbin_result *result)
{
    const char *when = result->loaded ? "after it was loaded" : "while it was being loaded";
    if (result->ending == OUTCOME_TIMED_OUT)
        return label_of("timed out %s: not finished after %g s (--timeout)", when,
                        result->plan->timeout);
    if (result->ending)
        return label_of("the worker crashed %s (%s)", when,
                        result->signal ? strsignal(result->signal) : "it exited");
    if (!result->loaded)
        return label_of("it could not be read");
    if (result->module.lacks_link)
        return label_of("not verified: smoke needs driver 525 or later to link code again, as the "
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

static void print_kernel(struct page *page, const struct fatbin_result *result,
                         const struct message *kernel)
{
    print_lead(page, kernel_disagrees(result, kernel), kernel_outcome(result, kernel));
    print(page, "%s", kernel->is_stub ? "[stub] " : "");
    print_cut(page, plain(page, kernel->texts[1]), page->width ? page->width - 22 : 200);
    print(page, "%15sfatbin %zu; predicted: %s; driver: %s\n", "", kernel->predicted.fatbin,
          kernel->is_unforeseen ? "no such kernel" : prediction_text(kernel->predicted).s,
          kernel_text(kernel).s);
    if (*kernel->texts[2])
        print(page, "%15sits buffers now start with: %s\n", "", kernel->texts[2]);
}

static void print_module(struct page *page, const struct fatbin_result *result)
{
    print_lead(page, module_disagrees(result), fatbin_outcome(result));
    print(page, "fatbin %zu at offset %" PRIu64, result->task.fatbin,
          fatinspect_fatbin_offset(result->fatbin));
    if (result->kernel_count)
        print(page, ", with %s such as %.80s", count_text(result->kernel_count, "kernel").s,
              plain(page, result->kernels[0].texts[1]));
    print(page, "\n%15spredicted: %s; driver: %s\n", "",
          result->predicted ? prediction_text(result->prediction.predicted).s : "nothing",
          fatbin_text(result).s);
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
static bool has_room(const struct plan *plan, size_t *count, bool disagrees)
{
    return disagrees || plan->args->verbose || (*count)++ < MOST_SHOWN;
}

static void print_fatbin(struct page *page, const struct fatbin_result *result, size_t *count)
{
    const struct plan *plan = result->plan;
    bool verbose = plan->args->verbose || plan->kernel || *plan->args->match;
    enum outcome outcome = fatbin_outcome(result);
    bool refused = result->module.cuda_error != 0;
    bool unnamed_gap = refused && outcome == OUTCOME_GAP && !result->kernel_count;
    if (module_disagrees(result) || result->ending || outcome == OUTCOME_UNVERIFIED ||
        (outcome == OUTCOME_FAILED && (refused || !result->loaded)) || unnamed_gap) {
        if (has_room(plan, count, module_disagrees(result)))
            print_module(page, result);
    }
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct message *kernel = &result->kernels[i];
        bool notable = kernel_disagrees(result, kernel) ||
                       (!refused && kernel_outcome(result, kernel) >= OUTCOME_GAP);
        if ((verbose || notable) && has_room(plan, count, kernel_disagrees(result, kernel)))
            print_kernel(page, result, kernel);
    }
}

/* Names the first few gaps of a file, and counts the rest. */
static void print_gap_list(struct page *page, const fatinspect_answer *answer, const char *indent)
{
    enum {
        MOST_GAPS = 6
    };
    size_t rest = 0;
    size_t rest_kernels = 0;
    struct label deeper = label_of("%s  ", indent);
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++) {
        char why[FATINSPECT_TEXT_SIZE];
        if (i >= MOST_GAPS) {
            rest++;
            rest_kernels += fatinspect_gap_kernel_count(gap);
            continue;
        }
        print(page, "%s- %s%s%s: %s in %s (%s)\n", indent, style(page, STYLE_BOLD),
              plain(page, fatinspect_gap_label(gap)), style(page, STYLE_PLAIN),
              count_text(fatinspect_gap_kernel_count(gap), "kernel").s,
              count_text(fatinspect_gap_fatbin_count(gap), "fatbin").s,
              reason_text(fatinspect_gap_answer(gap)).s);
        if (fatinspect_answer_verdict(answer) == FATINSPECT_VERDICT_PARTIAL)
            print_wrapped(page, deeper.s, fatinspect_gap_why(gap, why, sizeof why));
        print_short_list(page, gap, deeper.s);
    }
    if (rest)
        print(page, "%s- and %s in %s, which `fatinspect check --all` lists\n", indent,
              count_text(rest_kernels, "kernel").s, count_text(rest, "more group").s);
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
            print_fatbin(page, &run->results[i], &count);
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
        print(page, "Not tried: %s, either embedded (see --embedded) or not in any device link.\n",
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

static void json_prediction(struct json *json, struct prediction predicted)
{
    json_open_object(json, "predicted");
    json_add_string(json, "verdict", fatinspect_verdict_name(predicted.verdict));
    json_add_string(json, "reason", fatinspect_reason_name(predicted.reason));
    json_add_optional(json, "cuda_error", predicted.cuda_error);
    json_close(json);
}

static void json_kernel(struct json *json, const struct fatbin_result *result,
                        const struct message *kernel)
{
    static const char *const attributes[ATTRIBUTE_COUNT] = {
        "max_threads", "shared", "constant", "local", "registers", "virtual_arch", "arch"};
    json_open_object(json, NULL);
    json_add_string(json, "name", kernel->texts[0]);
    json_add_string(json, "demangled", kernel->texts[1]);
    json_add_bool(json, "stub", kernel->is_stub);
    json_add_string(json, "outcome", outcome_name(kernel_outcome(result, kernel)));
    json_add_string(json, "stage", fatinspect_stage_name(kernel->stage));
    json_add_optional(json, "cuda_error", kernel->cuda_error);
    json_prediction(json, kernel->predicted);
    json_add_bool(json, "disagrees", kernel_disagrees(result, kernel) || module_disagrees(result));
    json_open_object(json, "attributes");
    for (size_t i = 0; kernel->stage && i < ATTRIBUTE_COUNT; i++)
        json_add_optional(json, attributes[i], kernel->attributes[i]);
    json_close(json);
    if (kernel->stage == FATINSPECT_STAGE_LAUNCHED)
        json_words(json, "buffers", kernel->texts[2]);
    json_close(json);
}

static void json_fatbin(struct json *json, const struct fatbin_result *result)
{
    json_open_object(json, NULL);
    json_add_number(json, "index", result->task.fatbin);
    json_add_number(json, "offset", fatinspect_fatbin_offset(result->fatbin));
    json_add_string(json, "role", fatinspect_role_name(fatinspect_fatbin_role(result->fatbin)));
    json_add_string(json, "outcome", outcome_name(fatbin_outcome(result)));
    json_add_string(json, "message",
                    result->failure.texts[0] ? result->failure.texts[0] : fatbin_text(result).s);
    json_add_optional(json, "cuda_error", result->loaded ? result->module.cuda_error : -1);
    json_add_string(json, "jit_log", result->module.texts[0]);
    json_add_optional(json, "driver_kernel_count",
                      result->loaded ? result->module.kernel_count : -1);
    if (result->predicted) {
        json_prediction(json, result->prediction.predicted);
        json_add_optional(json, "image", result->prediction.image);
    }
    json_add_bool(json, "specialised", fatinspect_answer_is_specialised(result->answer));
    json_add_bool(json, "disagrees", module_disagrees(result));
    json_open_array(json, "kernels");
    for (size_t i = 0; i < result->kernel_count; i++)
        json_kernel(json, result, &result->kernels[i]);
    json_close(json);
    json_close(json);
}

static void json_tally(struct json *json, const struct tally *tally)
{
    json_add_bool(json, "passed", tally_passed(tally));
    json_open_object(json, "counts");
    json_add_number(json, "fatbins", tally->fatbins);
    json_add_number(json, "kernels", tally->kernels);
    json_add_number(json, "verified", tally->kernel_outcomes[OUTCOME_VERIFIED]);
    json_add_number(json, "stubs", tally->stubs);
    json_add_number(json, "disagreements", tally->disagreements);
    json_close(json);
}

static void json_file(struct json *json, const struct run *run, size_t index)
{
    const fatinspect_file *file = fatinspect_scan_file(run->plan->scan, index);
    struct tally tally = run_tally(run, file);
    fatinspect_status status = fatinspect_file_status(file);
    json_open_object(json, NULL);
    json_add_string(json, "path", fatinspect_file_path(file));
    if (!fatinspect_file_error(file))
        json_tally(json, &tally);
    json_open_array(json, "fatbins");
    for (size_t i = 0; i < run->result_count; i++) {
        const struct fatbin_result *result = &run->results[i];
        if (result->task.file != index || !was_tried(result))
            continue;
        json_fatbin(json, result);
        status = result->failure.texts[0] ? result->failure.status : status;
    }
    json_close(json);
    if (status == fatinspect_file_status(file))
        json_status(json, file, NULL);
    else
        json_add_string(json, "status", fatinspect_status_name(status));
    json_close(json);
}

static void json_run(struct json *json, const struct run *run)
{
    struct tally tally = run_tally(run, NULL);
    json_open_object(json, NULL);
    json_add_number(json, "device", (uint64_t)run->device_number);
    json_add_string(json, "name", run->gpu.texts[0]);
    json_add_string(json, "gpu", run->gpu.texts[1]);
    json_add_version(json, "driver", run->gpu.driver);
    json_open_object(json, "probe");
    json_add_string(json, "cubin", run->probe.texts[0]);
    json_add_string(json, "ptx", run->probe.texts[1]);
    json_close(json);
    json_tally(json, &tally);
    json_add_number(json, "fatbins_not_tried", run->apart);
    json_open_array(json, "files");
    for (size_t i = 0; i < fatinspect_scan_file_count(run->plan->scan); i++)
        json_file(json, run, i);
    json_close(json);
    json_close(json);
}

void write_runs_json(FILE *out, const struct run *runs, size_t count, bool passed)
{
    struct json json;
    json_start(&json, out);
    json_add_bool(&json, "passed", passed);
    json_add_string(&json, "caveat", what_a_pass_means);
    json_open_array(&json, "runs");
    for (size_t i = 0; i < count; i++)
        json_run(&json, &runs[i]);
    json_close(&json);
    json_scan_notes(&json, runs->plan->scan);
    json_close(&json);
}

static void add_case(struct junit *junit, struct junit_case test, enum outcome outcome,
                     bool disagrees)
{
    if (outcome == OUTCOME_ALLOWED_GAP || outcome == OUTCOME_EMPTY)
        test.outcome = JUNIT_SKIPPED;
    if (outcome >= OUTCOME_GAP || disagrees)
        test.outcome = outcome >= OUTCOME_CRASHED ? JUNIT_ERROR : JUNIT_FAILED;
    test.type = disagrees ? "disagreement" : outcome_name(outcome);
    junit_add(junit, test);
}

static void junit_fatbin(struct junit *junit, int device_number, const struct fatbin_result *result)
{
    const char *path = fatinspect_file_path(fatinspect_fatbin_file(result->fatbin));
    struct label group = label_of(
        "%s on device %d", path + (strlen(path) > 160 ? strlen(path) - 160 : 0), device_number);
    const char *log = result->loaded && *result->module.texts[0] ? result->module.texts[0] : NULL;
    enum outcome outcome = fatbin_outcome(result);
    if (result->ending || result->failure.texts[0] || module_disagrees(result) ||
        (!result->kernel_count && outcome))
        add_case(junit,
                 (struct junit_case){group.s, label_of("fatbin %zu", result->task.fatbin).s,
                                     .message = fatbin_text(result).s, .details = log},
                 outcome, module_disagrees(result));
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct message *kernel = &result->kernels[i];
        struct label message =
            label_of("predicted: %s; driver: %s", prediction_text(kernel->predicted).s,
                     kernel_text(kernel).s);
        struct junit_case test = {group.s, kernel->texts[1], .message = message.s,
                                  .details = kernel->is_stub ? "This looks like a stub." : log};
        add_case(junit, test, kernel_outcome(result, kernel), kernel_disagrees(result, kernel));
    }
}

void write_runs_junit(FILE *out, const struct run *runs, size_t count)
{
    struct junit junit;
    junit_start(&junit);
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(runs->plan->scan, i)); i++)
        if (fatinspect_file_error(file))
            junit_add(&junit,
                      (struct junit_case){fatinspect_file_path(file), "read", JUNIT_ERROR,
                                          fatinspect_status_name(fatinspect_file_status(file)),
                                          fatinspect_error_message(fatinspect_file_error(file))});
    for (const struct run *run = runs; run < runs + count; run++)
        for (size_t i = 0; i < run->result_count; i++)
            if (was_tried(&run->results[i]))
                junit_fatbin(&junit, run->device_number, &run->results[i]);
    junit_finish(&junit, "fatinspect smoke", out);
}
