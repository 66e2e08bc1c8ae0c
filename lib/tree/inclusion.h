/* Applies the include patterns, and reports each pattern that selected nothing. */
#pragma once

#include "core/base/arena.h"

struct include_pattern {
    const char *text;
    _Atomic bool has_matched;
    const char *warning; /* as of the last fatinspect_inclusion_review(); or NULL */
};

/* All zero includes everything. */
struct inclusion {
    struct include_pattern *patterns;
    size_t count;
};

/* `patterns` is NULL or ends with it, and must last as long as the arena. */
bool fatinspect_inclusion_init(struct inclusion *inclusion, const char *const *patterns,
                               struct arena *arena, fatinspect_error **error);
/* Whether `path` is included. It notes each pattern that matches; threads may call it at once. */
bool fatinspect_inclusion_try(struct inclusion *inclusion, const char *path);
/* Gives a warning to each pattern that has not matched in the inputs, and to no other. */
bool fatinspect_inclusion_review(struct inclusion *inclusion, const char *first_input,
                                 size_t input_count, struct arena *arena, fatinspect_error **error);
