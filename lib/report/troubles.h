/* Finds problems of single kernels, such as stubs and missing kernels, in fatbins that load. */
#pragma once

#include "core/kernel/kernel_list.h"
#include "report/rules.h"

enum trouble {
    NEEDS_JIT,
    IS_STUB,
    IS_UNLINKED,
    IS_MISSING,
    IS_UNRESOLVED,
    HAS_LARGE_PARAMETERS,
    HAS_LARGE_BLOCK,
    HAS_LARGE_CLUSTER,
    TROUBLE_COUNT
};

/* The host code often knows which kernels an image lacks, and may link an image first. */
static inline bool may_be_meant(enum trouble trouble)
{
    return trouble == IS_UNLINKED || trouble == IS_MISSING || trouble == IS_UNRESOLVED;
}

struct troubles {
    const fatinspect_gap *kernels[RULING_COUNT][TROUBLE_COUNT]; /* NULL where there are none */
    size_t uncompared; /* fatbins whose catalogs are not complete */
    const fatinspect_image
        *stub_image; /* one with a stub; for another arch than the GPU's, if any is */
};

/*
 * Searches the fatbins that count in a file's answer. `flags` are those of a policy, and say
 * whether to find JIT and stubs. `rules` may be NULL. It fails with any damage that the answer
 * does not have already.
 */
bool fatinspect_find_troubles(const fatinspect_answer *answer, uint64_t flags,
                              const fatinspect_rules *rules, struct arena *arena,
                              struct troubles *troubles, fatinspect_error **error);
/* The code of its finding. */
const char *fatinspect_trouble_code(enum trouble trouble);
/* For the troubles from IS_MISSING on: an answer for such a kernel, which puts it into words. */
fatinspect_answer fatinspect_trouble_answer(enum trouble trouble, const fatinspect_device *device);
