/* Adds a finding to the diagnosis, after checking whether it can explain the user's error. */
#include "doctor/explain/remedies.h"

#include <stdarg.h>
#include <stdio.h>

/* Another build of a framework also brings other libraries and compilers. */
static void lead_with_published_build(struct diagnosis *diagnosis, struct finding_details *details)
{
    const struct package *package = details->package;
    if (!package || !diagnosis->devices.count ||
        (details->cause != CAUSE_NO_CODE && details->cause != CAUSE_OLD_DRIVER) ||
        (details->binary && details->binary->intrusion.entry))
        return;
    struct words step = fatinspect_step_to_published_build(
        diagnosis, details->is_supplied && package->pin ? package->framework : package);
    struct words last = {"A newer driver, system CUDA toolkit or base image will not help."};
    if (details->cause == CAUSE_OLD_DRIVER)
        last = details->driver && can_have_driver(diagnosis->devices.items, details->driver)
                   ? fatinspect_words("Or upgrade to %s or later.",
                                      fatinspect_driver_text(details->driver).s)
                   : (struct words){"Another system CUDA toolkit will not help."};
    if (*step.s)
        details->remedy = DIAGNOSIS_TEXT(diagnosis, "%s %s", step.s, last.s);
}

bool fatinspect_diagnosis_add_finding(struct diagnosis *diagnosis, struct finding_details details,
                                      const char *format, ...)
{
    if (details.binary) {
        details.package = details.package ? details.package : details.binary->package;
        details.path = details.path ? details.path : details.binary->shown;
        details.is_supplied |= is_nvidia_library(details.binary);
    }
    details.severity = MAX(details.severity, fatinspect_kind_of(details.code)->severity);
    fatinspect_weigh_against_error(diagnosis, &details);
    /* What was seen outranks what files suggest. */
    bool was_spared = diagnosis->run && details.binary && !details.binary->is_loaded &&
                      details.cause != CAUSE_OTHER_FRAMEWORK &&
                      fatinspect_trace_used_gpu(diagnosis->run);
    bool is_aside = diagnosis->run && details.severity == FATINSPECT_SEVERITY_NOTE;
    if (diagnosis->went_well
            ? !details.was_met
            : (details.only_if_cause || was_spared || is_aside) && !details.is_cause)
        return true;
    lead_with_published_build(diagnosis, &details);
    char message[2 * FATINSPECT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fatinspect_finding finding = {
        .code = details.code,
        .severity = details.severity,
        .path = details.path,
        .subject = details.subject,
        .package = details.package ? details.package->label : NULL,
        .remedy = details.remedy,
        .layer = fatinspect_layer_at(diagnosis, details.path),
        .kernels = details.kernels,
        .intent = details.gap ? details.gap->intent : FATINSPECT_INTENT_NO_GAP,
        .evidence = details.gap ? details.gap->evidence : FATINSPECT_EVIDENCE_NONE,
        .file =
            details.binary && details.path == details.binary->shown ? details.binary->file : NULL,
    };
    if (!fatinspect_report_add(diagnosis->report, finding, diagnosis->error, "%s", message))
        return false;
    details.subject = diagnosis->report->findings.items[diagnosis->details.count].subject;
    return PUSH(diagnosis->details, details, diagnosis->error);
}

bool fatinspect_diagnosis_say_it(struct diagnosis *diagnosis, struct finding_details details,
                                 const char *format, ...)
{
    char predicate[2 * FATINSPECT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(predicate, sizeof predicate, format, arguments);
    va_end(arguments);
    details.predicate = DIAGNOSIS_TEXT(diagnosis, "%s", predicate);
    return fatinspect_diagnosis_add_finding(diagnosis, details, "It %s", predicate);
}

bool fatinspect_diagnosis_failure(struct diagnosis *diagnosis, const char *shown,
                                  const struct binary *binary, fatinspect_error *cause)
{
    const fatinspect_file named = {.path = shown};
    if (!fatinspect_report_failure(diagnosis->report, &named, cause, diagnosis->error))
        return false;
    fatinspect_finding *finding = &diagnosis->report->findings.items[diagnosis->details.count];
    struct finding_details details = {finding->code, finding->severity, binary,
                                      binary ? binary->package : NULL};
    if (fatinspect_error_code(cause) == FATINSPECT_DAMAGED)
        details.symptoms = SYMPTOM_BAD_IMAGE | SYMPTOM_MISSING_LIBRARY;
    details.is_named = error_mentions(diagnosis, base_name(shown));
    fatinspect_weigh_against_error(diagnosis, &details);
    finding->file = binary ? binary->file : NULL;
    finding->layer = fatinspect_layer_at(diagnosis, shown);
    diagnosis->unread++;
    if (details.package && details.symptoms &&
        !(finding->remedy =
              fatinspect_arena_printf(&diagnosis->report->arena, diagnosis->error, "Run %s.",
                                      fatinspect_reinstall_command(diagnosis, details.package).s)))
        return false;
    if (details.package)
        finding->package = fatinspect_arena_copy(&diagnosis->report->arena, details.package->label,
                                                 diagnosis->error);
    return (!details.package || finding->package) &&
           PUSH(diagnosis->details, details, diagnosis->error);
}

bool fatinspect_diagnosis_unreadable(struct diagnosis *diagnosis, const char *path, int failure)
{
    struct path shown = fatinspect_root_shown(diagnosis->root, path);
    fatinspect_error *cause = NULL;
    fatinspect_error_set_errno(&cause, FATINSPECT_UNREADABLE, failure, "%s: cannot read", shown.s);
    return fatinspect_diagnosis_failure(diagnosis, shown.s, NULL, cause);
}
