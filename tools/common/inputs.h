/* Opens the files and finds the GPUs that a command line names. */
#pragma once

#include "common/args.h"

/* Those of the settings, with these flags, all cores unless --jobs is given, and progress. */
fatinspect_options options_from(const struct args *args, unsigned flags);

/* Reads `paths`, where "-" is standard input, and reports those that cannot be read. */
fatinspect_scan *scan_paths(const struct args *args, const char *const *paths, size_t count,
                            unsigned flags);
/* The same for all operands. */
fatinspect_scan *scan_operands(const struct args *args);
/* Reports the trouble with inputs that scan_paths() has not: what showed only in decoding. */
void report_late_errors(const fatinspect_report *report);
/* Prints the first few things that were skipped on standard error. */
void print_warnings(const char *(*warning_at)(const void *owner, size_t index), const void *owner);
/* The files that hold GPU code. Free the array. */
const fatinspect_file **files_with_code(const fatinspect_scan *scan, size_t *count);
size_t count_files_with_code(const fatinspect_scan *scan);

/* The settings own them. */
struct gpus {
    const fatinspect_device *const *items;
    size_t count;
};

/* What to do if the command line names no GPU. */
enum gpu_default {
    NO_GPUS,
    LOCAL_GPUS_IF_ANY,
    LOCAL_GPUS
};

struct gpus gpus_from(const struct args *args, enum gpu_default fallback);
/* The products of each known capability, with the driver and the JIT switches that were given. */
struct gpus known_gpus(const struct args *args);
bool drivers_differ(const struct gpus *gpus);
/* Whether they come from --fleet, or differ in their drivers. */
bool is_fleet(const struct gpus *gpus);

/* FATINSPECT_DEEP under --deep, else 0. */
unsigned depth_from(const struct args *args);
