/* A configuration: the settings of a policy file, and the settings that override them. */
#pragma once

#include "gate/settings/keys.h"

enum {
    CONFIG_VERSION = 1,
    LARGEST_CONFIG = 1 << 20
};

typedef ARRAY(struct setting) settings;

/* The array has a NULL after its items, once it is whole. */
typedef ARRAY(fatinspect_device *) device_list;

/* What was made of the settings for one gate. Each part is made when it is first asked for. */
struct derived {
    struct fields fields;
    device_list devices[FATINSPECT_GPUS_LOCAL + 1];
    fatinspect_trace *used;
};

struct fatinspect_config {
    settings top, diff;            /* of the file */
    settings set;                  /* these override the others */
    device_list given;             /* one for each value "" of the key gpu in `set` */
    const fatinspect_trace *trace; /* in place of the file that the key used names; or NULL */
    fatinspect_rules rules;
    struct derived derived[2];
    bool is_in_use; /* so nothing more can be set */
    struct arena arena;
};

/* `path` names the rules, and other paths are relative to its folder. Errors do not name it. */
fatinspect_config *fatinspect_config_parse(struct bytes text, const char *path,
                                           fatinspect_error **error);
/* NULL if the list does not have that key. */
struct setting *fatinspect_setting_in(const settings *list, const char *key);
/* The list that decides on a key; it need not have that key. */
const settings *fatinspect_deciding_list(const fatinspect_config *config, fatinspect_gate gate,
                                         const char *key);
/* Ended by NULL. There are none if the key is not set. */
const char *const *fatinspect_config_values(const fatinspect_config *config, fatinspect_gate gate,
                                            const char *key);
void fatinspect_devices_release(device_list *devices);
