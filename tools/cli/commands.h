/* The commands of the fatinspect tool. */
#pragma once

#include "common/inputs.h"
#include "render/page.h"

extern const struct command summary_command, list_command, kernels_command, size_command,
    extract_command, check_command, diff_command, devices_command, doctor_command, trace_command,
    slim_command, precompile_command;

/* This reads its own command line. */
int cuobjdump_main(int argc, char **argv);

/* Does nothing without --html. `report` may be NULL. */
void write_page_file(const struct args *args, const fatinspect_scan *scan, const struct gpus *gpus,
                     const fatinspect_report *report);
