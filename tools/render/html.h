/* Writes the self-contained HTML report: the template in page/, plus the data as JSON. */
#pragma once

#include "common/matrix.h"

/* `report` may be NULL. This decodes every image, and reports those that cannot be read. */
void write_html(FILE *out, const struct args *args, const fatinspect_scan *scan,
                const struct matrix *matrix, const fatinspect_report *report);
