/* Writes a diagnosis as Markdown for a bug report, without user names and home folders. */
#pragma once

#include "common/program.h"

void write_bug_report(FILE *out, const fatinspect_report *report, const fatinspect_survey *survey,
                      const fatinspect_diagnosis *request);
