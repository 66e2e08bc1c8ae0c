/* Policy files: a gate's settings and rules, in YAML. All of this is since 1.1. */
#ifndef FATINSPECT_CONFIG_H
#define FATINSPECT_CONFIG_H

#include "check.h"

FATINSPECT_BEGIN_C

/** A policy file that was read, and found sound. */
typedef struct fatinspect_config fatinspect_config;

/** A file has settings for both, and those of its `diff` section outweigh the others in a diff. */
typedef enum fatinspect_gate {
    FATINSPECT_GATE_CHECK = 0,
    FATINSPECT_GATE_DIFF = 1
} fatinspect_gate;

/**
 * Reads a policy file. An unknown key or a wrong value fails with FATINSPECT_INVALID_ARGUMENT and
 * a message that gives its line.
 */
FATINSPECT_API fatinspect_config *fatinspect_config_open(const char *path,
                                                         fatinspect_error **error);
/** Frees it, with all that it has handed out. Free the reports that were made from it first. */
FATINSPECT_API void fatinspect_config_free(fatinspect_config *config);

/**
 * One of the values of a key, such as "gpu" or "paths". A switch has the one value "true" if it is
 * on, and none if it is off. A path leads from the working folder.
 */
FATINSPECT_API const char *fatinspect_config_value(const fatinspect_config *config,
                                                   fatinspect_gate gate, const char *key,
                                                   size_t index);
/** Its rules, for a policy of your own. */
FATINSPECT_API const fatinspect_rules *fatinspect_config_rules(const fatinspect_config *config);
/** The options to scan with. */
FATINSPECT_API const fatinspect_options *fatinspect_config_options(fatinspect_config *config,
                                                                   fatinspect_gate gate);
/** The whole policy. This opens the fleet, the record and the local GPUs that the file names. */
FATINSPECT_API const fatinspect_policy *
fatinspect_config_policy(fatinspect_config *config, fatinspect_gate gate, fatinspect_error **error);

/**
 * Writes a first policy file, with comments, that holds later builds to what this scan does today.
 * With no devices, it names the GPUs that most kernels have code for. It replaces no file.
 */
FATINSPECT_API bool fatinspect_config_write_first(const fatinspect_scan *scan,
                                                  const fatinspect_device *const *devices,
                                                  size_t device_count, const char *path,
                                                  fatinspect_error **error);

FATINSPECT_END_C

#endif
