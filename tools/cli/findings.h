/* A report's findings as text, JSON, JUnit XML and Markdown. */
#pragma once

#include "common/args.h"

/* --junit and --markdown. */
extern const struct option_spec report_options[];

/* Writes the members "passed" and "findings". */
void json_findings(const fatinspect_report *report);
/* Prints the findings, file by file, and counts those that are accepted. */
void print_findings(const fatinspect_report *report);
/* Writes the files that report_options name. Each file of `scan` with no error is a passed test. */
void write_reports(const struct args *args, const fatinspect_report *report,
                   const fatinspect_scan *scan);
/* Reports trouble with inputs that showed only once they were decoded. `other` may be NULL. */
void report_late_errors(const fatinspect_report *report, const fatinspect_scan *scan,
                        const fatinspect_scan *other);
