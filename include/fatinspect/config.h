/* Settings: read a policy file in YAML, or set the same keys as the tool's options. Since 1.1. */
#ifndef FATINSPECT_CONFIG_H
#define FATINSPECT_CONFIG_H

#include "check.h"

FATINSPECT_BEGIN_C

/** Valid settings. They come from a policy file, from fatinspect_config_set(), or from both. */
typedef struct fatinspect_config fatinspect_config;

/**
 * Selects the settings for a check or for a diff. In a diff, the keys in the `diff` section of the
 * policy file override the other keys.
 */
typedef enum fatinspect_gate {
    FATINSPECT_GATE_CHECK = 0,
    FATINSPECT_GATE_DIFF = 1
} fatinspect_gate;

/**
 * Reads a policy file. An unknown key or a wrong value gives FATINSPECT_INVALID_ARGUMENT, with the
 * line number in the message. Returns NULL on failure. Free the result with
 * fatinspect_config_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_config *fatinspect_config_open(const char *path,
                                                         fatinspect_error **error);
/**
 * Creates empty settings, without a policy file. Returns NULL on failure. Free the result with
 * fatinspect_config_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_config *fatinspect_config_new(fatinspect_error **error);
/**
 * Sets a key in the same way as the tool's option with that name. The value replaces the value from
 * the policy file. For a switch, give "true" or "false". For a list, each call adds to the list.
 * `key` may start with "--", and may have "_" in place of "-".
 *
 * Set all keys before you ask for options, devices or a policy.
 *
 * Returns false on failure. Since 1.2.
 */
FATINSPECT_API bool fatinspect_config_set(fatinspect_config *config, const char *key,
                                          const char *value, fatinspect_error **error);
/**
 * Adds a copy of `device` to the key "gpu". fatinspect_config_value() gives "" for that entry.
 * Returns false on failure. Since 1.2.
 */
FATINSPECT_API bool fatinspect_config_add_device(fatinspect_config *config,
                                                 const fatinspect_device *device,
                                                 fatinspect_error **error);
/**
 * Sets the key "used" to a trace that is already open. Keep the trace open while you use `config`.
 * Returns false on failure. Since 1.2.
 */
FATINSPECT_API bool fatinspect_config_use_trace(fatinspect_config *config,
                                                const fatinspect_trace *trace,
                                                fatinspect_error **error);
/**
 * Frees the settings, and everything that was borrowed from them. First free the reports that were
 * made with these settings. Accepts NULL. Since 1.1.
 */
FATINSPECT_API void fatinspect_config_free(fatinspect_config *config);

/**
 * Gets one value of a key, such as "gpu" or "paths". A switch has the single value "true" if it is
 * on, and no value if it is off. A relative path starts from the working folder. Returns NULL if
 * `index` is past the end. The result lives as long as `config`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_config_value(const fatinspect_config *config,
                                                   fatinspect_gate gate, const char *key,
                                                   size_t index);
/**
 * Gets the rules, for a fatinspect_policy that you fill in yourself. The result lives as long as
 * `config`. Since 1.1.
 */
FATINSPECT_API const fatinspect_rules *fatinspect_config_rules(const fatinspect_config *config);
/**
 * Gets the options to use for the scan. The named GPUs decide which platform of a container image
 * is read. The result lives as long as `config`. Since 1.1.
 */
FATINSPECT_API const fatinspect_options *fatinspect_config_options(fatinspect_config *config,
                                                                   fatinspect_gate gate);
/**
 * Gets the complete policy. The call opens the fleet, the trace and the local GPUs that the
 * settings name. Returns NULL on failure. The result lives as long as `config`. Since 1.1.
 */
FATINSPECT_API const fatinspect_policy *
fatinspect_config_policy(fatinspect_config *config, fatinspect_gate gate, fatinspect_error **error);

/**
 * Gets the policy that the tool would use for `scan`. It differs from fatinspect_config_policy() if
 * the settings name no GPU:
 * - A diff uses all known GPUs.
 * - A check uses the local GPUs, unless none of its requirements needs a GPU. If there is no local
 *   GPU, the error is FATINSPECT_NO_DRIVER or FATINSPECT_NO_DEVICE.
 *
 * Returns NULL on failure. The result lives as long as `config`. Since 1.2.
 */
FATINSPECT_API const fatinspect_policy *fatinspect_config_policy_for(fatinspect_config *config,
                                                                     fatinspect_gate gate,
                                                                     const fatinspect_scan *scan,
                                                                     fatinspect_error **error);

/** The lists of GPUs that fatinspect_config_devices() can give. Since 1.2. */
typedef enum fatinspect_gpus {
    /** The GPUs from the keys "gpu", "fleet" and "device". Without those, the GPUs from "used". */
    FATINSPECT_GPUS_NAMED = 0,
    /** One GPU for the products of each known compute capability. */
    FATINSPECT_GPUS_KNOWN = 1,
    /** The GPUs of this machine. The call fails if there are none. */
    FATINSPECT_GPUS_LOCAL = 2,
    /**
     * The GPUs of this machine, or an empty list if there is no driver or no GPU. A broken driver
     * is still a failure.
     */
    FATINSPECT_GPUS_LOCAL_IF_ANY = 3
} fatinspect_gpus;

/**
 * Gets a list of devices, ended by NULL. The devices have the driver and the JIT switches of the
 * settings. Returns NULL on failure. The result lives as long as `config`. Since 1.2.
 */
FATINSPECT_API const fatinspect_device *const *fatinspect_config_devices(fatinspect_config *config,
                                                                         fatinspect_gate gate,
                                                                         fatinspect_gpus which,
                                                                         fatinspect_error **error);

/** The texts that describe a key. Since 1.2. */
typedef enum fatinspect_key_part {
    FATINSPECT_KEY_NAME = 0,
    /** The name of the key's value in `--help`. NULL for a switch. */
    FATINSPECT_KEY_VALUE = 1,
    /** The help text. NULL if the key exists only in policy files. */
    FATINSPECT_KEY_HELP = 2,
    /**
     * The group, such as "gpus", "inputs", "limits", "check" or "diff". NULL if the key exists only
     * in policy files.
     */
    FATINSPECT_KEY_GROUP = 3
} fatinspect_key_part;

/**
 * Gets a text about key number `index`. Use it to list the keys in your own command line tool.
 * Returns NULL if `index` is past the end. The string is static. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_key_text(size_t index, fatinspect_key_part part);

/**
 * Writes a first policy file, with comments. The policy requires later builds to support what
 * `scan` supports today. Without devices, the policy names the GPUs for which most kernels have
 * code. An existing file is never replaced.
 *
 * Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_config_write_first(const fatinspect_scan *scan,
                                                  const fatinspect_device *const *devices,
                                                  size_t device_count, const char *path,
                                                  fatinspect_error **error);

FATINSPECT_END_C

#endif
