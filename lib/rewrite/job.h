/* What all the steps of slimming share. */
#pragma once

#include "core/base/pool.h"
#include "core/index/file.h"
#include "core/io/spool.h"
#include "rewrite/patchwork.h"

/* Fails for something that is left whole. The text is the reason, and becomes its note. */
#define REFUSE(error, ...) FAIL(error, FATINSPECT_UNSUPPORTED, __VA_ARGS__)

#define DISPROVED(error, what)                                                                     \
    FAIL(error, FATINSPECT_DAMAGED, "the slimmed form failed its proof, and was dropped: %s", what)

/* The request, with its options resolved. */
struct slim_job {
    uint64_t flags;
    const fatinspect_device *const *devices;
    size_t device_count;
    fatinspect_options options;
    struct progress progress; /* in bytes of the input */
};

/* Holds what is newly made for one file on the disk, until that is written. */
struct workshop {
    struct slim_job *job;
    struct arena arena;
    struct spool spool;
    struct source spooled;  /* all of the spool, for patchworks to point to */
    uint64_t guessed_bytes; /* zeros that stand for compressed images, in an estimate */
};

static inline bool workshop_keep(struct workshop *shop, const void *data, size_t size,
                                 fatinspect_error **error)
{
    bool ok = fatinspect_spool_append(&shop->spool, data, size, error);
    shop->spooled = fatinspect_spool_source(&shop->spool, 0);
    return ok;
}

static inline size_t image_number(const fatinspect_image *image)
{
    return (size_t)(image - image->fatbin->file->list.images.items);
}

/* Reports progress, and fails if the caller wants to stop. */
static inline bool may_go_on(struct slim_job *job, uint64_t bytes_done, fatinspect_error **error)
{
    fatinspect_progress_add(&job->progress, bytes_done);
    return fatinspect_progress_may_go_on(&job->progress, error);
}
