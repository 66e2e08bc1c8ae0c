/* Groups the kernels of a log, so that one finding can name several kernels. */
#pragma once

#include "trace/judge.h"

enum {
    KERNELS_NAMED = 3
};

struct kernel_group {
    const struct logged *named[KERNELS_NAMED]; /* the first few */
    size_t count;
    uint64_t calls, nanoseconds;
    const void *detail; /* for the maker of the group */
};

/* All zero is empty. */
struct kernel_groups {
    struct map by_key;
    ARRAY(struct kernel_group *) items; /* in the order in which they were first met */
};

/* Adds a kernel, which may be NULL, to the group of its file and GPU that has this key. */
struct kernel_group *fatinspect_group_kernel(struct judging *judging, struct kernel_groups *groups,
                                             const char *key, const struct logged *kernel);
void fatinspect_kernel_groups_release(struct kernel_groups *groups);
/* Adds such words as "scale(float*) of ops.cu, and 3 more kernels". */
bool fatinspect_name_group(struct judging *judging, const struct kernel_group *group,
                           struct text *text);
