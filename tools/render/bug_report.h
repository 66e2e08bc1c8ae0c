/* A diagnosis as Markdown for a bug report, with no user name or home folder in it. */
#pragma once

#include "common/program.h"

void write_bug_report(FILE *out, const fatinspect_report *report, const fatinspect_survey *survey,
                      const fatinspect_diagnosis *request);
