/* Collects kernels, so that they can be shown as one group with a label. */
#pragma once

#include "core/verdict/answer.h"

struct kernel_name {
    const char *name, *family;
    uint64_t amount; /* of what its finding measures; UINT64_MAX if that has no bound */
};

/* All zero is empty; see fatinspect_kernel_list_release(). */
struct kernel_list {
    ARRAY(struct kernel_name) names;
    const fatinspect_fatbin *last;
    size_t fatbin_count;
    ARRAY(const char *) sources;
    size_t unnamed_count;
};

/* Copies the kernel's names into the arena. */
bool fatinspect_kernel_list_add(struct kernel_list *kernels, struct arena *arena,
                                const fatinspect_kernel *kernel, fatinspect_error **error);
/* Copies nothing. `source` may be NULL. */
bool fatinspect_kernel_list_add_name(struct kernel_list *kernels, struct kernel_name name,
                                     const char *source, fatinspect_error **error);
void fatinspect_kernel_list_release(struct kernel_list *kernels);
/* A copy of its names, in the arena. */
const struct kernel_name *fatinspect_kernel_list_keep(const struct kernel_list *kernels,
                                                      struct arena *arena,
                                                      fatinspect_error **error);
/* Makes a group of them, labelled by its main stem. */
const fatinspect_gap *fatinspect_kernel_list_group(const struct kernel_list *kernels,
                                                   struct arena *arena, fatinspect_error **error);
/*
 * A copy, as one group, of the named gaps of a file's answer whose intent is `least` or worse.
 * Those that a rule excuses count only if there are no others.
 */
const fatinspect_gap *fatinspect_gaps_merged(const fatinspect_answer *answer,
                                             fatinspect_intent least, struct arena *arena,
                                             fatinspect_error **error);
/* Sorts the sources of a gap, and writes its short list. */
bool fatinspect_gap_finish(fatinspect_gap *gap, struct arena *arena, fatinspect_error **error);
