/* Findings, as checks, diffs and diagnoses return them. */
#ifndef FATINSPECT_REPORT_H
#define FATINSPECT_REPORT_H

#include "gap.h"
#include "intent.h"
#include "layer.h"

FATINSPECT_BEGIN_C

/** A list of findings. Free it before the scans that it was made from. */
typedef struct fatinspect_report fatinspect_report;
/** One thing that was found, and what to do about it. */
typedef struct fatinspect_finding fatinspect_finding;

typedef enum fatinspect_severity {
    FATINSPECT_SEVERITY_NOTE = 0,
    FATINSPECT_SEVERITY_WARNING = 1,
    FATINSPECT_SEVERITY_ERROR = 2 /**< Fails the report, unless it is accepted. */
} fatinspect_severity;

/** A stable name, such as "warning". */
FATINSPECT_API const char *fatinspect_severity_name(fatinspect_severity severity);

/** Frees a report, with its findings, answers and survey. */
FATINSPECT_API void fatinspect_report_free(fatinspect_report *report);
/** Whether every error among its findings is accepted. */
FATINSPECT_API bool fatinspect_report_passed(const fatinspect_report *report);
/** One of its findings. */
FATINSPECT_API const fatinspect_finding *fatinspect_report_finding(const fatinspect_report *report,
                                                                   size_t index);

/** A stable code, such as "no-image" or "arch-missing". */
FATINSPECT_API const char *fatinspect_finding_code(const fatinspect_finding *finding);
/**
 * What findings with this code have in common: "loss" in a diff; "failure", "stub" or "unseen" in a
 * trace. NULL for other codes. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_code_topic(const char *code);
/** How serious it is. */
FATINSPECT_API fatinspect_severity fatinspect_finding_severity(const fatinspect_finding *finding);
/** Whether the policy's `allow` list, its rules or its baseline covers it. */
FATINSPECT_API bool fatinspect_finding_is_accepted(const fatinspect_finding *finding);
/**
 * The file that it is about: one of the scan that was checked or compared, or one that a diagnosis
 * opened. NULL if it is about something else, or a file that a diagnosis could not open. Since 1.1.
 */
FATINSPECT_API const fatinspect_file *fatinspect_finding_file(const fatinspect_finding *finding);
/** The path of the file, folder or package that it is about, or NULL. */
FATINSPECT_API const char *fatinspect_finding_path(const fatinspect_finding *finding);
/** The GPU, target or library that it is about, such as "sm_80", or NULL. */
FATINSPECT_API const char *fatinspect_finding_subject(const fatinspect_finding *finding);
/** In a check or diff: whether it is about the device with this index. Since 1.1. */
FATINSPECT_API bool fatinspect_finding_is_on_device(const fatinspect_finding *finding,
                                                    size_t device);
/** The installed package that owns the file, with its version, or NULL. */
FATINSPECT_API const char *fatinspect_finding_package(const fatinspect_finding *finding);
/** What was found, in a few sentences. */
FATINSPECT_API const char *fatinspect_finding_message(const fatinspect_finding *finding);
/** What to do, and what will not help. Empty if nothing needs doing. */
FATINSPECT_API const char *fatinspect_finding_remedy(const fatinspect_finding *finding);
/** The kernels concerned, or NULL. */
FATINSPECT_API const fatinspect_gap *fatinspect_finding_kernels(const fatinspect_finding *finding);
/** For a finding about a gap: whether it matters. Else FATINSPECT_INTENT_NO_GAP. Since 1.1. */
FATINSPECT_API fatinspect_intent fatinspect_finding_intent(const fatinspect_finding *finding);
/** What that rests on. Since 1.1. */
FATINSPECT_API fatinspect_evidence fatinspect_finding_evidence(const fatinspect_finding *finding);
/** For a finding about sizes: the budget or the old size, and the size found. Else false. */
FATINSPECT_API bool fatinspect_finding_sizes(const fatinspect_finding *finding, uint64_t *expected,
                                             uint64_t *found);
/** Why a file could not be judged, if that is what the finding says; else NULL. */
FATINSPECT_API const fatinspect_error *fatinspect_finding_error(const fatinspect_finding *finding);
/** In a container image: the layer that brought the file that it is about. Else NULL. Since 1.1. */
FATINSPECT_API const fatinspect_layer *fatinspect_finding_layer(const fatinspect_finding *finding);

FATINSPECT_END_C

#endif
