#include "report/report.h"

#include "package/scan.h"
#include "report/outcome.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

fatinspect_report *fatinspect_report_new(fatinspect_error **error)
{
    return allocated(calloc(1, sizeof(fatinspect_report)), error);
}

void fatinspect_report_free(fatinspect_report *report)
{
    if (!report)
        return;
    FOR_EACH (answer, report->answers)
        fatinspect_answer_free(*answer);
    FOR_EACH (outcome, report->outcomes)
        fatinspect_outcome_free(*outcome);
    FOR_EACH (cause, report->errors)
        fatinspect_error_free(*cause);
    fatinspect_scan_free(report->own_scan);
    free(report->answers.items);
    free(report->outcomes.items);
    free(report->errors.items);
    free(report->findings.items);
    free(report->changes.items);
    fatinspect_arena_release(&report->arena);
    free(report);
}

bool fatinspect_report_add(fatinspect_report *report, fatinspect_finding finding,
                           fatinspect_error **error, const char *format, ...)
{
    char message[2 * FATINSPECT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    finding.message = message;
    const struct finding_kind *kind = fatinspect_kind_of(finding.code);
    finding.severity = MAX(finding.severity, kind->severity);
    if (!finding.remedy)
        finding.remedy = kind->remedy ? kind->remedy : "";
    finding.path = !finding.path && finding.file ? finding.file->path : finding.path;

    struct arena *arena = &report->arena;
    return keep_copy(arena, &finding.path, error) && keep_copy(arena, &finding.subject, error) &&
           keep_copy(arena, &finding.package, error) && keep_copy(arena, &finding.message, error) &&
           keep_copy(arena, &finding.remedy, error) && PUSH(report->findings, finding, error);
}

bool fatinspect_report_add_outcome(fatinspect_report *report, const fatinspect_scan *scan,
                                   const fatinspect_answer **answers, size_t count,
                                   fatinspect_error **error)
{
    fatinspect_outcome *outcome = fatinspect_outcome_new(scan, answers, count, error);
    if (outcome && PUSH(report->outcomes, outcome, error))
        return true;
    fatinspect_outcome_free(outcome);
    return false;
}

const fatinspect_outcome *fatinspect_report_outcome(const fatinspect_report *report, size_t device)
{
    return device < report->outcomes.count ? report->outcomes.items[device] : NULL;
}

bool fatinspect_scan_has_code(const fatinspect_scan *scan)
{
    FOR_EACH (file, scan->found.files)
        if ((*file)->fatbins.count || (*file)->error)
            return true;
    return false;
}

bool fatinspect_report_no_code(fatinspect_report *report, const fatinspect_scan *scan,
                               fatinspect_error **error)
{
    fatinspect_finding none = {fatinspect_status_name(FATINSPECT_NO_GPU_CODE)};
    char words[FATINSPECT_TEXT_SIZE];
    return fatinspect_report_add(report, none, error, "The inputs contain %s.",
                                 fatinspect_scan_no_code_text(scan, words, sizeof words));
}

unsigned fatinspect_telling_driver(const fatinspect_device *const *devices, size_t count,
                                   const fatinspect_device *device)
{
    for (size_t i = 0; i < count; i++)
        if (devices[i]->arch == device->arch && devices[i]->driver.cuda != device->driver.cuda)
            return device->driver.cuda;
    return 0;
}

bool fatinspect_report_failure(fatinspect_report *report, const fatinspect_file *file,
                               fatinspect_error *cause, fatinspect_error **error)
{
    fatinspect_status status = fatinspect_error_code(cause);
    if (status > FATINSPECT_UNREADABLE || !PUSH(report->errors, cause, error))
        return PASS_ON(error, cause);
    const char *message = fatinspect_error_after_path(cause, file->path);
    message = message ? message : fatinspect_error_message(cause);
    fatinspect_finding finding = {fatinspect_status_name(status),
                                  .remedy = fatinspect_error_has_remedy(cause) ? "" : NULL,
                                  .error = cause, .file = file};
    return fatinspect_report_add(report, finding, error, "%s", message);
}

bool fatinspect_report_passed(const fatinspect_report *report)
{
    FOR_EACH (finding, report->findings)
        if (finding->severity == FATINSPECT_SEVERITY_ERROR &&
            !fatinspect_finding_is_accepted(finding))
            return false;
    return true;
}

const fatinspect_answer *fatinspect_report_answer(const fatinspect_report *report, size_t file,
                                                  size_t device)
{
    size_t count = report->device_count;
    bool exists = device < count && file < report->answers.count / count;
    return exists ? report->answers.items[file * count + device] : NULL;
}

const char *fatinspect_severity_name(fatinspect_severity severity)
{
    static const char *const names[] = {"note", "warning", "error"};
    return NAME_IN(names, severity);
}

bool fatinspect_finding_sizes(const fatinspect_finding *finding, uint64_t *expected,
                              uint64_t *found)
{
    *expected = finding->expected_size;
    *found = finding->found_size;
    return finding->has_sizes;
}

const fatinspect_finding *fatinspect_report_finding(const fatinspect_report *report, size_t index)
{
    return index < report->findings.count ? &report->findings.items[index] : NULL;
}

const fatinspect_change *fatinspect_report_change(const fatinspect_report *report, size_t index)
{
    return index < report->changes.count ? &report->changes.items[index] : NULL;
}

bool fatinspect_report_code_sizes(const fatinspect_report *report, uint64_t *before,
                                  uint64_t *after)
{
    *before = report->code_sizes[BEFORE];
    *after = report->code_sizes[AFTER];
    return report->has_code_sizes;
}

const char *fatinspect_finding_code(const fatinspect_finding *finding)
{
    return finding->code;
}

fatinspect_severity fatinspect_finding_severity(const fatinspect_finding *finding)
{
    return finding->severity;
}

bool fatinspect_finding_is_accepted(const fatinspect_finding *finding)
{
    return finding->allowed || finding->in_baseline;
}

const char *fatinspect_finding_path(const fatinspect_finding *finding)
{
    return finding->path;
}

const fatinspect_file *fatinspect_finding_file(const fatinspect_finding *finding)
{
    return finding->file;
}

const char *fatinspect_finding_subject(const fatinspect_finding *finding)
{
    return finding->subject;
}

bool fatinspect_finding_is_on_device(const fatinspect_finding *finding, size_t device)
{
    return device - finding->first_device < 64 &&
           (finding->devices >> (device - finding->first_device) & 1);
}

const char *fatinspect_finding_package(const fatinspect_finding *finding)
{
    return finding->package;
}

const char *fatinspect_finding_message(const fatinspect_finding *finding)
{
    return finding->message;
}

const char *fatinspect_finding_remedy(const fatinspect_finding *finding)
{
    return finding->remedy;
}

fatinspect_intent fatinspect_finding_intent(const fatinspect_finding *finding)
{
    return finding->intent;
}

fatinspect_evidence fatinspect_finding_evidence(const fatinspect_finding *finding)
{
    return finding->evidence;
}

const fatinspect_gap *fatinspect_finding_kernels(const fatinspect_finding *finding)
{
    return finding->kernels;
}

const fatinspect_error *fatinspect_finding_error(const fatinspect_finding *finding)
{
    return finding->error;
}

const fatinspect_layer *fatinspect_finding_layer(const fatinspect_finding *finding)
{
    return finding->layer || !finding->file ? finding->layer : finding->file->layer;
}
