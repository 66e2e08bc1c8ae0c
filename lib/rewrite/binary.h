/* The slimmed form of one binary. */
#pragma once

#include "core/kernel/known_libraries.h"
#include "rewrite/selection.h"

/* Whether its terms forbid the change, so that only the saving is worked out. */
static inline bool is_closed(const struct slim_job *job, const fatinspect_file *file)
{
    const struct known_library *library = fatinspect_nvidia_library(file);
    return library && !library->is_open_source && !(job->flags & FATINSPECT_SLIM_NVIDIA);
}

struct slimmed_binary {
    struct patchwork bytes; /* empty if nothing would change */
    uint64_t held_back;     /* zeros that stay, since some fatbins cannot move */
    bool is_compressed;     /* some image is, anew */
};

/* It may have `selection` keep more. Release `result->bytes` in any case. */
bool fatinspect_slim_binary(struct workshop *shop, const fatinspect_file *file,
                            struct selection *selection, bool is_estimate,
                            struct slimmed_binary *result, fatinspect_error **error);
