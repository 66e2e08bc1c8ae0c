/* A report's findings as text, JSON and JUnit XML. */
#pragma once

#include "common/inputs.h"
#include "core/text/json.h"
#include "render/page.h"

enum detail {
    FIRST_FAULTS, /* the worst few gaps that are not intended */
    USUAL_FINDINGS,
    ALL_FINDINGS /* also intended gaps, accepted findings, and each of many equal ones */
};

/* Prints the findings, file by file, and counts those that it leaves out. */
void print_findings(struct page *page, const fatinspect_report *report, enum detail detail);
/* Writes the members "passed" and "findings". `gpu_count` is 0 except in a check or diff. */
void json_findings(struct json *json, const fatinspect_report *report, size_t gpu_count);
/* Each file of `scan` with no error is a passed test. `command` is such as "check". */
void write_findings_junit(FILE *out, const char *command, const fatinspect_report *report,
                          const fatinspect_scan *scan, const struct gpus *gpus);

static inline bool has_topic(const fatinspect_finding *finding, const char *topic)
{
    const char *its = fatinspect_code_topic(fatinspect_finding_code(finding));
    return its && same_text(its, topic);
}
