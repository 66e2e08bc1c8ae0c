/* The reports for programs. */
#include "render/answer_json.h"
#include "render/junit.h"
#include "render/smoke.h"

#include <string.h>

static void json_prediction(struct json *json, struct prediction predicted)
{
    json_open_object(json, "predicted");
    json_add_string(json, "verdict", fatinspect_verdict_name(predicted.verdict));
    json_add_string(json, "reason", fatinspect_reason_name(predicted.reason));
    json_add_optional(json, "cuda_error", predicted.cuda_error);
    json_close(json);
}

static void json_kernel(struct json *json, const struct run *run,
                        const struct fatbin_result *result, const struct message *kernel)
{
    static const char *const attributes[ATTRIBUTE_COUNT] = {
        "max_threads", "shared", "constant", "local", "registers", "virtual_arch", "arch"};
    json_open_object(json, NULL);
    json_add_string(json, "name", kernel->texts[0]);
    json_add_string(json, "demangled", kernel->texts[1]);
    json_add_bool(json, "stub", kernel->is_stub);
    json_add_string(json, "outcome", outcome_name(kernel_outcome(run->plan, result, kernel)));
    json_add_string(json, "stage", fatinspect_stage_name(kernel->stage));
    json_add_optional(json, "cuda_error", kernel->cuda_error);
    json_prediction(json, kernel->predicted);
    json_add_bool(json, "disagrees", kernel_disagrees(result, kernel) || module_disagrees(result));
    json_open_object(json, "attributes");
    for (size_t i = 0; kernel->stage && i < ATTRIBUTE_COUNT; i++)
        json_add_optional(json, attributes[i], kernel->attributes[i]);
    json_close(json);
    if (kernel->stage == FATINSPECT_STAGE_LAUNCHED) {
        json_open_array(json, "buffers");
        char **buffers = split_words((const char *[]){kernel->texts[2], NULL});
        for (char **hex = buffers; *hex; hex++)
            json_add_string(json, NULL, *hex);
        free_list(buffers);
        json_close(json);
    }
    json_close(json);
}

static void json_fatbin(struct json *json, const struct run *run,
                        const struct fatbin_result *result)
{
    json_open_object(json, NULL);
    json_add_number(json, "index", result->task.fatbin);
    json_add_number(json, "offset", fatinspect_fatbin_offset(result->fatbin));
    json_add_string(json, "role", fatinspect_role_name(fatinspect_fatbin_role(result->fatbin)));
    json_add_string(json, "outcome", outcome_name(fatbin_outcome(run->plan, result)));
    json_add_string(json, "message",
                    result->failure.texts[0] ? result->failure.texts[0]
                                             : fatbin_text(run, result).s);
    json_add_optional(json, "cuda_error", result->loaded ? result->module.cuda_error : -1);
    json_add_string(json, "jit_log", result->module.texts[0]);
    json_add_optional(json, "driver_kernel_count",
                      result->loaded ? result->module.kernel_count : -1);
    if (result->predicted) {
        json_prediction(json, result->prediction.predicted);
        json_add_optional(json, "image", result->prediction.image);
    }
    json_add_bool(json, "specialised", is_specialised(result, result->task.fatbin));
    json_add_bool(json, "disagrees", module_disagrees(result));
    json_open_array(json, "kernels");
    for (size_t i = 0; i < result->kernel_count; i++)
        json_kernel(json, run, result, &result->kernels[i]);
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
        json_fatbin(json, run, result);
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

static void junit_fatbin(struct junit *junit, const struct run *run,
                         const struct fatbin_result *result)
{
    const char *path = fatinspect_file_path(fatinspect_fatbin_file(result->fatbin));
    struct label group =
        label_of("%s on device %d", path + (strlen(path) > 160 ? strlen(path) - 160 : 0),
                 run->device_number);
    const char *log = result->loaded && *result->module.texts[0] ? result->module.texts[0] : NULL;
    enum outcome outcome = fatbin_outcome(run->plan, result);
    if (result->ending || result->failure.texts[0] || module_disagrees(result) ||
        (!result->kernel_count && outcome))
        add_case(junit,
                 (struct junit_case){group.s, label_of("fatbin %zu", result->task.fatbin).s,
                                     .message = fatbin_text(run, result).s, .details = log},
                 outcome, module_disagrees(result));
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct message *kernel = &result->kernels[i];
        struct label message =
            label_of("predicted: %s; driver: %s", prediction_text(kernel->predicted).s,
                     kernel_text(kernel).s);
        struct junit_case test = {group.s, kernel->texts[1], .message = message.s,
                                  .details = kernel->is_stub ? "This looks like a stub." : log};
        add_case(junit, test, kernel_outcome(run->plan, result, kernel),
                 kernel_disagrees(result, kernel));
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
                junit_fatbin(&junit, run, &run->results[i]);
    junit_finish(&junit, "fatinspect smoke", out);
}
