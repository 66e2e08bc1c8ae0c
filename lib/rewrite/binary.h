/* The slimmed form of one binary. */
#pragma once

#include "core/index/known_libraries.h"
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

/* ---- compress.c ---- */

/*
 * Compresses the images that stay, and that gain by it, into the workshop's spool. `packed` is by
 * image, and gets their places there. For an estimate it gets only sizes, and NO_OFFSET.
 */
bool fatinspect_compress_images(struct workshop *shop, const fatinspect_file *file,
                                const bool *keeps, bool is_estimate, struct extent *packed,
                                fatinspect_error **error);

/* ---- elf_rewrite.c ---- */

/* `containers` has the new form of each fatbin that is not embedded. `mark` may be empty. */
/* `held_back` counts the zeros that stay for the sake of fatbins that cannot move. */
bool fatinspect_elf_rewrite(const fatinspect_file *file, const struct patchwork *containers,
                            struct bytes mark, struct patchwork *result, uint64_t *held_back,
                            fatinspect_error **error);
