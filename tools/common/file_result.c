#include "common/file_result.h"

#include <stdlib.h>

void file_result_note_error(struct file_result *result, const fatinspect_error *error)
{
    if (error && !result->late_error) {
        result->late_error = fatinspect_error_copy(error);
        report_input(error);
    }
}

static void end_step(struct file_result *result, fatinspect_error *error)
{
    progress_clear();
    file_result_note_error(result, error);
    fatinspect_error_free(error);
}

static void add_answers(struct file_result *result, unsigned flags)
{
    const fatinspect_file *file = result->file;
    fatinspect_error *error = NULL;
    for (size_t i = 0; i < result->gpus->count; i++) {
        fatinspect_answer *answer = fatinspect_file_answer(
            file, result->gpus->items[i], flags & (FATINSPECT_DEEP | FATINSPECT_QUICK), &error);
        result->answers[i] = answer;
        if (!answer)
            continue;
        file_result_note_error(result, fatinspect_answer_damage(answer));
        /* Where nothing runs, names would add little, and take long to find in a large file. */
        if ((flags & WITH_GAP_NAMES) &&
            (fatinspect_answer_verdict(answer) != FATINSPECT_VERDICT_NONE ||
             fatinspect_file_fatbin_count(file) == 1))
            fatinspect_answer_name_gaps(answer, &error);
    }
    if (!result->gpus->count && (flags & FATINSPECT_DEEP))
        fatinspect_file_verify(file, &error);
    end_step(result, error);
}

static void add_origins(struct file_result *result, unsigned flags, fatinspect_error **error)
{
    size_t count = fatinspect_file_fatbin_count(result->file);
    result->linked_into = allocate(count, sizeof(fatinspect_fatbin *));
    result->sources = allocate(count, sizeof(char *));
    for (size_t i = 0; i < count && !*error; i++) {
        const fatinspect_fatbin *fatbin = fatinspect_file_fatbin(result->file, i);
        if (fatinspect_fatbin_role(fatbin) == FATINSPECT_ROLE_RELOCATABLE)
            fatinspect_fatbin_linked_into(fatbin, &result->linked_into[i], error);
        fatinspect_fatbin_source(fatbin, flags, &result->sources[i], error);
    }
}

static void add_facts(struct file_result *result, unsigned flags)
{
    const fatinspect_file *file = result->file;
    fatinspect_error *error = NULL;
    if (flags & WITH_SIZES)
        result->sizes = fatinspect_sizes_new(&file, 1, 0, &error);
    if ((flags & WITH_TOOLKIT) && (flags & FATINSPECT_DEEP))
        result->toolkit_is_exact = fatinspect_file_toolkit(file, &result->toolkit, &error);
    else if (flags & WITH_TOOLKIT)
        fatinspect_file_quick_toolkit(file, &result->toolkit, &result->toolkit_is_exact, &error);
    if (flags & WITH_ORIGINS)
        add_origins(result, flags & FATINSPECT_DEEP ? 0 : FATINSPECT_QUICK, &error);
    if (flags & WITH_MAIN_TARGETS) {
        result->main_targets = allocate(FATINSPECT_TEXT_SIZE, 1);
        fatinspect_file_main_targets(file, result->main_targets, FATINSPECT_TEXT_SIZE, &error);
    }
    end_step(result, error);
}

struct file_result file_result_new(const fatinspect_file *file, const struct gpus *gpus,
                                   unsigned flags)
{
    struct file_result result = {file, gpus, allocate(gpus->count, sizeof(fatinspect_answer *)),
                                 .owns_answers = true};
    add_facts(&result, flags); /* first, since quick answers gain from the toolkits that it reads */
    add_answers(&result, flags);
    return result;
}

struct file_result file_result_of_check(const fatinspect_report *report,
                                        const fatinspect_scan *scan, size_t index,
                                        const struct gpus *gpus, const fatinspect_error *failure,
                                        unsigned flags)
{
    struct file_result result = {fatinspect_scan_file(scan, index), gpus,
                                 allocate(gpus->count, sizeof(fatinspect_answer *))};
    for (size_t gpu = 0; gpu < gpus->count; gpu++)
        result.answers[gpu] = fatinspect_report_answer(report, index, gpu);
    result.late_error = fatinspect_error_copy(failure);
    add_facts(&result, flags);
    return result;
}

void file_result_add_summary(struct file_result *result, const fatinspect_device *settings,
                             unsigned flags)
{
    fatinspect_error *error = NULL;
    result->summary =
        fatinspect_file_summary(result->file, settings, flags & FATINSPECT_QUICK, &error);
    end_step(result, error);
}

void file_result_release(struct file_result *result)
{
    for (size_t i = 0; result->owns_answers && i < result->gpus->count; i++)
        fatinspect_answer_free((fatinspect_answer *)result->answers[i]);
    free(result->answers);
    free(result->linked_into);
    free(result->sources);
    free(result->main_targets);
    fatinspect_sizes_free(result->sizes);
    fatinspect_summary_free(result->summary);
    fatinspect_error_free(result->late_error);
}

fatinspect_verdict file_result_verdict(const struct file_result *result, size_t gpu)
{
    const fatinspect_answer *answer = result->answers[gpu];
    return answer ? fatinspect_answer_verdict(answer) : FATINSPECT_VERDICT_UNKNOWN;
}

const fatinspect_answer *file_result_fatbin(const struct file_result *result, size_t gpu,
                                            size_t fatbin)
{
    return result->answers[gpu] ? fatinspect_answer_fatbin(result->answers[gpu], fatbin) : NULL;
}
