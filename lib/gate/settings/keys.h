/* The table of all settings. The command line, a policy file and Python use the same keys. */
#pragma once

#include "gate/settings/yaml_tree.h"
#include "report/rules.h"

/* Where a policy file may have a key. */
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
    /* These are stored as numbers. */
    A_NUMBER,
    A_COUNT,
    A_SIZE,
    /* These are stored as text. */
    A_TEXT,
    A_SIZE_OR_ZERO,
    A_GROWTH,
    A_DRIVER,
    A_GPU,
    A_PATH,
    AN_ARCH_LIST,
    /* These are lists, and take one value too. */
    PATTERNS,
    FILES,
    WILD_PATHS, /* in which a policy file's wildcards are expanded */
    /* In these, commas separate too. */
    GPUS,
    GPU_SPANS,
    /* And in these, spaces. */
    LOCAL_GPUS,
    ALLOWED_CODES,
    DENIED_CODES
};

/* What the settings of one gate stand for. */
struct fields {
    fatinspect_policy policy;
    fatinspect_options options;
    uint64_t jobs;
};

struct key {
    const char *name;
    enum value_kind kind;
    unsigned places;
    const char *group, *help; /* see fatinspect_key_text(); NULL for a key that is no option */
    size_t field;             /* its offset in struct fields; or 0 */
    uint64_t flag;            /* of the policy, for a switch */
    uint64_t most;            /* for a number; 0 if there is no such limit */
};

struct setting {
    const struct key *key;
    const char **values; /* ended by NULL. A switch that is off has none. */
    size_t line;
};

/* NULL past the end. */
const struct key *fatinspect_key_at(size_t index);
/* NULL if there is no such key in any place. */
const struct key *fatinspect_key_named(const char *name);
/* Reads "sm_90a", "sm_100f", "sm_80+", "A100" or "all". */
bool fatinspect_arch_span_parse(const char *text, struct arch_span *span, fatinspect_error **error);

/* Where a value comes from. */
struct value_source {
    const char *name;   /* of the key, as it was spelled there */
    const char *folder; /* of a policy file, to which paths are relative; else NULL */
    struct arena *arena;
};

/* Checks a value or a list of them, and adds it to those of the setting. */
bool fatinspect_setting_add(struct setting *setting, const struct node *value,
                            struct value_source source, fatinspect_error **error);
