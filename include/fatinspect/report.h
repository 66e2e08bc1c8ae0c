/* Reports: the findings of a check, a diff, a diagnosis or a trace. */
#ifndef FATINSPECT_REPORT_H
#define FATINSPECT_REPORT_H

#include "gap.h"
#include "intent.h"
#include "layer.h"

FATINSPECT_BEGIN_C

/** A list of findings. Free a report before the scans that it was made from. */
typedef struct fatinspect_report fatinspect_report;
/** One thing that was found, and what to do about it. docs/findings.md lists the codes. */
typedef struct fatinspect_finding fatinspect_finding;

typedef enum fatinspect_severity {
    FATINSPECT_SEVERITY_NOTE = 0,
    FATINSPECT_SEVERITY_WARNING = 1,
    /** The report fails, unless the finding is accepted. */
    FATINSPECT_SEVERITY_ERROR = 2
} fatinspect_severity;

/** Gets the stable name of a severity, such as "warning". The string is static. */
FATINSPECT_API const char *fatinspect_severity_name(fatinspect_severity severity);

/** Frees a report, with its findings, its answers and its survey. Accepts NULL. */
FATINSPECT_API void fatinspect_report_free(fatinspect_report *report);
/** Returns true if the report has no errors, or if all its errors are accepted. */
FATINSPECT_API bool fatinspect_report_passed(const fatinspect_report *report);
/**
 * Gets one finding. Returns NULL if `index` is past the end. The result lives as long as `report`.
 */
FATINSPECT_API const fatinspect_finding *fatinspect_report_finding(const fatinspect_report *report,
                                                                   size_t index);

/**
 * Gets the stable code of a finding, such as "no-image" or "arch-missing". The result lives as long
 * as `finding`.
 */
FATINSPECT_API const char *fatinspect_finding_code(const fatinspect_finding *finding);
/**
 * Gets the group that a finding code belongs to. In a diff, the group is "loss". In a trace, it is
 * "failure", "stub" or "unseen". Returns NULL for other codes. The string is static. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_code_topic(const char *code);
/** Gets how serious the finding is. */
FATINSPECT_API fatinspect_severity fatinspect_finding_severity(const fatinspect_finding *finding);
/** Returns true if the policy's `allow` list, rules or baseline accept the finding. */
FATINSPECT_API bool fatinspect_finding_is_accepted(const fatinspect_finding *finding);
/**
 * Gets the file that the finding is about. The file belongs to the scan that was checked or
 * compared, or a diagnosis opened it. Returns NULL if the finding is not about a file, or if a
 * diagnosis could not open the file.
 *
 * The result lives as long as `finding`. Since 1.1.
 */
FATINSPECT_API const fatinspect_file *fatinspect_finding_file(const fatinspect_finding *finding);
/**
 * Gets the path of the file, folder or package that the finding is about, or NULL. The result lives
 * as long as `finding`.
 */
FATINSPECT_API const char *fatinspect_finding_path(const fatinspect_finding *finding);
/**
 * Gets the GPU, target or library that the finding is about, such as "sm_80", or NULL. The result
 * lives as long as `finding`.
 */
FATINSPECT_API const char *fatinspect_finding_subject(const fatinspect_finding *finding);
/** In a check or a diff: returns true if the finding is about device number `device`. Since 1.1. */
FATINSPECT_API bool fatinspect_finding_is_on_device(const fatinspect_finding *finding,
                                                    size_t device);
/**
 * Gets the installed package that owns the file, with its version, or NULL. The result lives as
 * long as `finding`.
 */
FATINSPECT_API const char *fatinspect_finding_package(const fatinspect_finding *finding);
/** Gets what was found, in a few sentences. The result lives as long as `finding`. */
FATINSPECT_API const char *fatinspect_finding_message(const fatinspect_finding *finding);
/**
 * Gets what to do, and what will not help. The text is empty if there is nothing to do. The result
 * lives as long as `finding`.
 */
FATINSPECT_API const char *fatinspect_finding_remedy(const fatinspect_finding *finding);
/** Gets the kernels that the finding is about, or NULL. The result lives as long as `finding`. */
FATINSPECT_API const fatinspect_gap *fatinspect_finding_kernels(const fatinspect_finding *finding);
/**
 * For a finding about a gap, gets the gap's intent. Returns FATINSPECT_INTENT_NO_GAP for other
 * findings. Since 1.1.
 */
FATINSPECT_API fatinspect_intent fatinspect_finding_intent(const fatinspect_finding *finding);
/** Gets the evidence for fatinspect_finding_intent(). Since 1.1. */
FATINSPECT_API fatinspect_evidence fatinspect_finding_evidence(const fatinspect_finding *finding);
/**
 * For a finding about sizes, gets the two sizes. `*expected` is the budget or the old size, and
 * `*found` is the actual size. Returns false for other findings.
 */
FATINSPECT_API bool fatinspect_finding_sizes(const fatinspect_finding *finding, uint64_t *expected,
                                             uint64_t *found);
/**
 * If the finding says that a file could not be judged, gets the reason. Otherwise returns NULL. The
 * result lives as long as `finding`.
 */
FATINSPECT_API const fatinspect_error *fatinspect_finding_error(const fatinspect_finding *finding);
/**
 * In a container image, gets the layer that added the finding's file. Otherwise returns NULL. The
 * result lives as long as `finding`. Since 1.1.
 */
FATINSPECT_API const fatinspect_layer *fatinspect_finding_layer(const fatinspect_finding *finding);

FATINSPECT_END_C

#endif
