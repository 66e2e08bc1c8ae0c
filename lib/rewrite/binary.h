/* Builds the new contents of one binary from the images that were selected. */
#pragma once

#include "core/index/known_libraries.h"
#include "rewrite/selection.h"

#define CLOSED_NOTE "NVIDIA's terms forbid changing it"

/* Whether its terms forbid the change. */
static inline bool is_closed(const struct rewrite_job *job, const fatinspect_file *file)
{
    return is_closed_library(file) && !(job->flags & FATINSPECT_SLIM_NVIDIA);
}

struct making {
    struct workshop *shop;
    const fatinspect_file *file;
    const struct selection *selection;
    struct extent *packed; /* see fatinspect_compress_images(); or NULL */
};

struct new_binary {
    struct patchwork bytes; /* empty if nothing would change */
    uint64_t held_back;     /* zeros that stay, since some fatbins cannot move */
    bool is_compressed;     /* some image is, anew */
};

/* `made->bytes` has the workshop's arena. Release it in any case. */
bool fatinspect_make_binary(const struct making *making, struct new_binary *made,
                            fatinspect_error **error);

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
