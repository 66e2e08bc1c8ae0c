/* Settings, as keys and from policy files in YAML. All of this is since 1.1, unless it says so. */
#ifndef FATINSPECT_CONFIG_H
#define FATINSPECT_CONFIG_H

#include "check.h"

FATINSPECT_BEGIN_C

/** Settings that were found sound: those of a policy file, and keys that were set. */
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
/** Makes settings with no file. Since 1.2. */
FATINSPECT_API fatinspect_config *fatinspect_config_new(fatinspect_error **error);
/**
 * Sets a key as the tool's option of that name does, so that it replaces the file's. A switch takes
 * "true" or "false", and a list grows with each call. `key` may start with "--", and have "_" for
 * "-". Set all keys before you ask for options, devices or a policy. Since 1.2.
 */
FATINSPECT_API bool fatinspect_config_set(fatinspect_config *config, const char *key,
                                          const char *value, fatinspect_error **error);
/** Adds a copy of a device to the key "gpu", where its value is "". Since 1.2. */
FATINSPECT_API bool fatinspect_config_add_device(fatinspect_config *config,
                                                 const fatinspect_device *device,
                                                 fatinspect_error **error);
/** Sets the key "used" to a record that is open already, and must stay so. Since 1.2. */
FATINSPECT_API bool fatinspect_config_use_trace(fatinspect_config *config,
                                                const fatinspect_trace *trace,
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
/** The options to scan with. The named GPUs decide on the platform of a container image. */
FATINSPECT_API const fatinspect_options *fatinspect_config_options(fatinspect_config *config,
                                                                   fatinspect_gate gate);
/** The whole policy. This opens the fleet, the record and the local GPUs that the file names. */
FATINSPECT_API const fatinspect_policy *
fatinspect_config_policy(fatinspect_config *config, fatinspect_gate gate, fatinspect_error **error);

/**
 * The same, for this scan, as the tool makes it. If no GPU is named, a diff gets all known ones. A
 * check gets the local ones, unless it asks only for things that need no GPU. It then fails with
 * FATINSPECT_NO_DRIVER or FATINSPECT_NO_DEVICE where there are none. Since 1.2.
 */
FATINSPECT_API const fatinspect_policy *fatinspect_config_policy_for(fatinspect_config *config,
                                                                     fatinspect_gate gate,
                                                                     const fatinspect_scan *scan,
                                                                     fatinspect_error **error);

/** Lists of GPUs. Since 1.2. */
typedef enum fatinspect_gpus {
    FATINSPECT_GPUS_NAMED = 0, /**< By "gpu", "fleet" and "device"; or else those of "used". */
    FATINSPECT_GPUS_KNOWN = 1, /**< One for the products of each known capability. */
    FATINSPECT_GPUS_LOCAL = 2, /**< Those of this machine; it fails if there are none. */
    /** The same, but empty where there is no driver or no GPU. A broken driver still fails. */
    FATINSPECT_GPUS_LOCAL_IF_ANY = 3
} fatinspect_gpus;

/** Such a list, ended by NULL, with the driver and the JIT switches that are set. Since 1.2. */
FATINSPECT_API const fatinspect_device *const *fatinspect_config_devices(fatinspect_config *config,
                                                                         fatinspect_gate gate,
                                                                         fatinspect_gpus which,
                                                                         fatinspect_error **error);

/** What is told of a key. Since 1.2. */
typedef enum fatinspect_key_part {
    FATINSPECT_KEY_NAME = 0,
    FATINSPECT_KEY_VALUE = 1, /**< What the help calls its value; NULL for a switch. */
    FATINSPECT_KEY_HELP = 2,  /**< NULL for a key that only a policy file has, as is its group. */
    FATINSPECT_KEY_GROUP = 3  /**< Such as "gpus", "inputs", "limits", "check" or "diff". */
} fatinspect_key_part;

/** Lists the keys, for a command line of your own. NULL past the last. Since 1.2. */
FATINSPECT_API const char *fatinspect_key_text(size_t index, fatinspect_key_part part);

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
