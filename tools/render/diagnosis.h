/* The output of `doctor`. */
#pragma once

#include "render/page.h"

/* Unless `all` is set, the text is kept short enough to paste. */
void print_diagnosis(struct page *page, const fatinspect_report *report,
                     const fatinspect_survey *survey, bool all);
/* `has_error_text` is whether the diagnosis was given an error to explain. */
void write_diagnosis_json(FILE *out, const fatinspect_report *report,
                          const fatinspect_survey *survey);
