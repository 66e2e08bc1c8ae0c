/* A set of targets, such as sm_80 and compute_90, that is collected from images. */
#pragma once

#include "core/index/file.h"

/* In the order of fatinspect_target_order(). All zero is empty. */
struct target_set {
    struct target items[96];
    size_t count;
    bool overflowed; /* only a crafted file has more */
};

void fatinspect_target_set_add(struct target_set *set, struct target target);
void fatinspect_target_set_add_fatbin(struct target_set *set, const fatinspect_fatbin *fatbin);
bool fatinspect_target_set_has(const struct target_set *set, struct target target);
/* The targets in the fatbins that have one of `roles`, a bit for each. */
struct target_set fatinspect_targets_of_file(const fatinspect_file *file, unsigned roles);
/* Equal for fatbins with the same targets, in whatever order. */
uint64_t fatinspect_targets_hash(const fatinspect_fatbin *fatbin);
/* Adds "sm_80, sm_90, compute_90". */
void fatinspect_target_set_write(const struct target_set *set, struct text *text);
