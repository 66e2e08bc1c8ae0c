/* One page that needs no other file: the template in page/, and the data that its script shows. */
#pragma once

#include "common/matrix.h"

/* `report` may be NULL. This decodes every image, and reports those that cannot be read. */
void write_html(FILE *out, const struct args *args, const fatinspect_scan *scan,
                const struct matrix *matrix, const fatinspect_report *report);
