/* The keys of a policy file, and the values that each takes. */
#pragma once

#include "gate/settings/yaml_tree.h"
#include "report/rules.h"

enum key_place {
    FOR_CHECK = 1 << 0,     /* at the top */
    FOR_BOTH = 1 << 1,      /* at the top, and in the section `diff` */
    FOR_EACH_GATE = 1 << 2, /* the same, but a diff does not take the value at the top */
    IN_RULE = 1 << 3,
    AT_TOP = FOR_CHECK | FOR_BOTH | FOR_EACH_GATE,
    IN_DIFF = FOR_BOTH | FOR_EACH_GATE
};

enum value_kind {
    A_SWITCH,
    A_TEXT,
    A_NUMBER,
    A_COUNT,
    A_SIZE,
    A_SIZE_OR_ZERO,
    A_GROWTH,
    A_DRIVER,
    A_GPU,
    A_PATH,
    AN_ARCH_LIST,
    /* These are lists, and take one value too. */
    PATTERNS,
    PATHS,
    /* In these, commas separate too. */
    GPUS,
    LOCAL_GPUS,
    GPU_SPANS,
    ALLOWED_CODES,
    DENIED_CODES
};

struct key {
    const char *name;
    enum value_kind kind;
    unsigned places;
};

struct setting {
    const struct key *key;
    const char **values; /* ended by NULL */
    size_t line;
};

/* NULL if there is no such key in any place. */
const struct key *fatinspect_key_named(const char *name);
/* Fills in the values of a setting, and checks them. Paths are made to lead from `folder`. */
bool fatinspect_setting_read(struct setting *setting, const struct node *value, const char *folder,
                             struct arena *arena, fatinspect_error **error);
/* Reads "sm_90a", "sm_100f", "sm_80+", "A100" or "all". */
bool fatinspect_arch_span_parse(const char *text, struct arch_span *span, fatinspect_error **error);
