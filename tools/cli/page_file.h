/* --html */
#pragma once

#include "common/inputs.h"

/* Does nothing without that option. `report` may be NULL. */
void write_page_file(const struct args *args, const fatinspect_scan *scan, const struct gpus *gpus,
                     const fatinspect_report *report);
