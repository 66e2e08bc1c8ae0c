/* Runs the steps of `fatinspect doctor` in order. Also has the getters for the result. */
#include "core/base/options.h"
#include "doctor/diagnosis.h"
#include "tree/pattern.h"

#include <stdlib.h>

static bool begin(struct diagnosis *diagnosis, const fatinspect_diagnosis *theirs)
{
    fatinspect_diagnosis *request = &diagnosis->request;
    if (!fatinspect_sized_copy(request, sizeof *request, theirs, "fatinspect_diagnosis",
                               diagnosis->error) ||
        !given(request->devices || !request->device_count, diagnosis->error) ||
        !fatinspect_flags_check((unsigned)MIN(request->flags, UINT_MAX), FATINSPECT_DEEP,
                                diagnosis->error) ||
        !fatinspect_options_resolve(&diagnosis->options, request->options, diagnosis->error))
        return false;
    if ((request->prefix || request->python) && request->pid)
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "name a %s or a process, but not both", request->prefix ? "folder" : "Python");
    /* The patterns apply to paths within the root, which the scan does not know. */
    diagnosis->options.flags |= fatinspect_flags_for_hosts(request->devices, request->device_count);
    fatinspect_options options = diagnosis->options;
    options.include = options.exclude = NULL;
    options.flags |= FATINSPECT_SKIP_PACKAGES;
    return fatinspect_inclusion_init(&diagnosis->inclusion, diagnosis->options.include,
                                     &diagnosis->arena, diagnosis->error) &&
           (diagnosis->report = fatinspect_report_new(diagnosis->error)) &&
           (diagnosis->scan = diagnosis->report->own_scan =
                fatinspect_scan_new(&options, diagnosis->error));
}

static bool note_files_left_out(struct diagnosis *diagnosis)
{
    const fatinspect_options *options = &diagnosis->options;
    if ((has_patterns(options->include) || has_patterns(options->exclude)) &&
        !fatinspect_diagnosis_unchecked(diagnosis, ALL_SYMPTOMS,
                                        "The files that --include and --exclude leave out."))
        return false;
    for (size_t i = 0; i < diagnosis->inclusion.count; i++) {
        const struct include_pattern *pattern = &diagnosis->inclusion.patterns[i];
        if (!pattern->has_matched &&
            !fatinspect_diagnosis_unchecked(
                diagnosis, ALL_SYMPTOMS,
                "The include pattern '%s', which matches no binary that was found.", pattern->text))
            return false;
    }
    return !diagnosis->odd_files ||
           fatinspect_diagnosis_unchecked(
               diagnosis, ALL_SYMPTOMS, "%s that could not be read, such as %s.",
               fatinspect_count_text(diagnosis->odd_files, "file").s, diagnosis->first_odd_file);
}

/* Finds what there is: the files, the GPUs, what loads what, and who owns it. */
static bool take_stock(struct diagnosis *diagnosis)
{
    bool ok = fatinspect_read_symptoms(diagnosis) &&
              (diagnosis->request.pid ? fatinspect_examine_process(diagnosis)
                                      : fatinspect_examine_environment(diagnosis)) &&
              (!diagnosis->run || fatinspect_gather_run(diagnosis)) &&
              fatinspect_choose_gpus(diagnosis) && fatinspect_open_binaries(diagnosis) &&
              fatinspect_resolve_libraries(diagnosis) && note_files_left_out(diagnosis) &&
              fatinspect_apply_compat_driver(diagnosis) && fatinspect_find_owners(diagnosis);
    return ok && fatinspect_find_toolkits(diagnosis) && fatinspect_choose_builds(diagnosis) &&
           fatinspect_find_what_loads(diagnosis) && fatinspect_bundle_by_owner(diagnosis);
}

static bool find_needs(struct diagnosis *diagnosis)
{
    return fatinspect_compare_interfaces(diagnosis) && fatinspect_add_framework_needs(diagnosis) &&
           fatinspect_add_gpu_build_needs(diagnosis) && fatinspect_add_runtime_needs(diagnosis) &&
           fatinspect_add_toolkit_needs(diagnosis) && fatinspect_add_compiler_needs(diagnosis) &&
           fatinspect_find_answers(diagnosis);
}

static const fatinspect_survey *examine(struct diagnosis *diagnosis)
{
    bool ok = take_stock(diagnosis) && find_needs(diagnosis) && fatinspect_judge_use(diagnosis) &&
              fatinspect_judge_coverage(diagnosis) && fatinspect_judge_kernels(diagnosis) &&
              fatinspect_judge_needs(diagnosis) && fatinspect_report_replaced(diagnosis) &&
              fatinspect_judge_driver(diagnosis) && fatinspect_judge_nvcc(diagnosis) &&
              fatinspect_judge_caches(diagnosis) && fatinspect_judge_runtime_gate(diagnosis);
    return ok ? fatinspect_conclude(diagnosis) : NULL;
}

static void release(struct diagnosis *diagnosis)
{
    FOR_EACH (binary, diagnosis->binaries) {
        for (size_t i = 0; (*binary)->results && i < diagnosis->devices.count; i++)
            fatinspect_answer_free((*binary)->results[i].answer);
        if ((*binary)->interface)
            fatinspect_interface_release((*binary)->interface);
    }
    fatinspect_map_release(&diagnosis->by_name);
    fatinspect_map_release(&diagnosis->passed);
    fatinspect_map_release(&diagnosis->loaded);
    fatinspect_map_release(&diagnosis->missed);
    free(diagnosis->variables.data);
    free(diagnosis->devices.items);
    fatinspect_map_release(&diagnosis->by_inode);
    free(diagnosis->binaries.items);
    free(diagnosis->sites.items);
    free(diagnosis->other_pythons.items);
    fatinspect_index_release(&diagnosis->index);
    free(diagnosis->packages.items);
    free(diagnosis->details.items);
    free(diagnosis->facts.items);
    fatinspect_arena_release(&diagnosis->arena);
}

fatinspect_report *fatinspect_diagnose(const fatinspect_diagnosis *request,
                                       const fatinspect_survey **survey, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct diagnosis diagnosis = {.error = &cause};
    const fatinspect_survey *made = begin(&diagnosis, request) ? examine(&diagnosis) : NULL;
    release(&diagnosis);
    made = cause ? NULL : made;
    if (survey)
        *survey = made;
    if (made)
        return diagnosis.report;
    fatinspect_report_free(diagnosis.report);
    fatinspect_error_pass(error, cause);
    return NULL;
}

const fatinspect_device *fatinspect_survey_device(const fatinspect_survey *survey, size_t index)
{
    return index < survey->device_count ? &survey->devices[index] : NULL;
}

size_t fatinspect_survey_cause_count(const fatinspect_survey *survey)
{
    return survey->cause_count;
}

const char *fatinspect_survey_error(const fatinspect_survey *survey)
{
    return survey->error;
}

const char *fatinspect_survey_detail(const fatinspect_survey *survey)
{
    return survey->detail;
}

const char *fatinspect_survey_headline(const fatinspect_survey *survey)
{
    return survey->headline;
}

int64_t fatinspect_finding_root(const fatinspect_finding *finding)
{
    return (int64_t)finding->root_number - 1;
}

const char *fatinspect_survey_conclusion(const fatinspect_survey *survey)
{
    return survey->conclusion;
}

const fatinspect_fact *fatinspect_survey_fact(const fatinspect_survey *survey, size_t index)
{
    return index < survey->fact_count ? &survey->facts[index] : NULL;
}

const char *fatinspect_topic_name(fatinspect_topic topic)
{
    static const char *const names[] = {
        "environment", "compiler",         "package", "binary",      "library", "intended",
        "unchecked",   "runtime-compiler", "cache",   "requirement", "run"};
    return NAME_IN(names, topic);
}

fatinspect_topic fatinspect_fact_topic(const fatinspect_fact *fact)
{
    return fact->topic;
}

const char *fatinspect_fact_path(const fatinspect_fact *fact)
{
    return fact->path;
}

const fatinspect_layer *fatinspect_fact_layer(const fatinspect_fact *fact)
{
    return fact->layer;
}

const char *fatinspect_fact_package(const fatinspect_fact *fact)
{
    return fact->package;
}

const char *fatinspect_fact_note(const fatinspect_fact *fact)
{
    return fact->note;
}

unsigned fatinspect_fact_toolkit(const fatinspect_fact *fact)
{
    return fact->toolkit;
}

fatinspect_verdict fatinspect_fact_verdict(const fatinspect_fact *fact, size_t device)
{
    return device < fact->verdict_count ? fact->verdicts[device].verdict
                                        : FATINSPECT_VERDICT_UNKNOWN;
}

fatinspect_works fatinspect_fact_works(const fatinspect_fact *fact, size_t device)
{
    return device < fact->verdict_count ? fact->verdicts[device].works : FATINSPECT_WORKS_UNSURE;
}
