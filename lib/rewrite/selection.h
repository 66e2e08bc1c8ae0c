/* Selects which images of a file are kept, and which images are added. */
#pragma once

#include "rewrite/job.h"

#include <zlib.h>

/* A cubin that precompiling adds at the end of a fatbin. */
struct addition {
    struct addition *next;
    struct cubin_entry entry;
    const struct source *source; /* that has its payload; NULL while its size is only a guess */
    uint32_t checksum;           /* of the cubin */
};

static inline uint32_t checksum_of(struct bytes cubin)
{
    return (uint32_t)crc32(0, cubin.data, (unsigned)cubin.size);
}

#define FOR_EACH_ADDITION(item, selection, fatbin)                                                 \
    for (const struct addition *(item) =                                                           \
             (selection)->additions ? (selection)->additions[fatinspect_fatbin_index(fatbin)]      \
                                    : NULL;                                                        \
         (item); (item) = (item)->next)

struct selection {
    bool *keeps;                 /* by image of the file */
    struct addition **additions; /* a list for each fatbin; NULL if the file gains nothing */
    size_t *places;              /* by fatbin: its index in the new file */
    struct plan *plan;           /* see precompile/plan.h */
    struct slim_mark mark;       /* it has rows only if an image goes */
    const char *faulty_gpus;     /* those on which the file had a fault already; or NULL */
    bool keeps_witnesses;        /* fatinspect_keep_witnesses() has kept more */
    bool keeps_links;            /* fatinspect_keep_device_links() has kept more */
};

/* For slimming. `keeps` and `places` have been allocated. */
bool fatinspect_select_images(struct rewrite_job *job, const fatinspect_file *file,
                              struct selection *selection, struct arena *arena,
                              fatinspect_error **error);
/* Keeps all separately compiled code. */
void fatinspect_keep_device_links(const fatinspect_file *file, struct selection *selection);

/* ---- evidence.c ---- */

/*
 * Keeps the images that are the evidence. That is for a `.fatbin` file, which has no mark, and for
 * an object, whose mark will not fit the linked file.
 */
bool fatinspect_keep_witnesses(const struct rewrite_job *job, const fatinspect_file *file,
                               struct selection *selection, fatinspect_error **error);
/* Gives the mark a list for each fatbin that loses images. Call it once the selection is final. */
bool fatinspect_list_removed(const struct rewrite_job *job, const fatinspect_file *file,
                             struct selection *selection, struct arena *arena,
                             fatinspect_error **error);
