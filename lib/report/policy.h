/* The parts of a check. */
#pragma once

#include "report/used.h"
#include "target/arch_list.h"

/* A policy with its strings read, and the report that it is filling. */
struct check {
    fatinspect_policy policy;
    const fatinspect_scan *scan;
    struct arch_list archs;
    unsigned floor;
    struct driver max_driver;
    struct used_files used;
    fatinspect_report *report;
};

/* Whether a file runs on the devices, and with the driver. Keeps an answer for each device. */
bool fatinspect_check_devices(struct check *check, const fatinspect_file *file,
                              fatinspect_error **error);
/* Whether the files were built for the right targets. */
bool fatinspect_check_targets(struct check *check, fatinspect_error **error);
