/* A policy file that was read. */
#pragma once

#include "gate/settings/keys.h"

enum {
    CONFIG_VERSION = 1,
    LARGEST_CONFIG = 1 << 20
};

typedef ARRAY(struct setting) settings;

/* What was made from it for one gate. */
struct gate {
    fatinspect_options options;
    fatinspect_policy policy; /* its `size` is 0 until it is whole */
    ARRAY(fatinspect_device *) devices;
    fatinspect_trace *used;
};

struct fatinspect_config {
    settings top, diff;
    fatinspect_rules rules;
    struct gate gates[2];
    struct arena arena;
};

/* `path` names the rules, and other paths lead from its folder. Errors do not name it. */
fatinspect_config *fatinspect_config_parse(struct bytes text, const char *path,
                                           fatinspect_error **error);
/* Ended by NULL; or NULL if the key is not there. */
const char *const *fatinspect_config_values(const fatinspect_config *config, fatinspect_gate gate,
                                            const char *key);
