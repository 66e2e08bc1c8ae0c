/* The types that all steps of slimming and precompiling share. */
#pragma once

#include "core/base/pool.h"
#include "core/index/file.h"
#include "core/io/spool.h"
#include "rewrite/patchwork.h"

/* Fails for something that is left whole. The text is the reason, and becomes its note. */
#define REFUSE(error, ...) FAIL(error, FATINSPECT_UNSUPPORTED, __VA_ARGS__)

#define DISPROVED(error, what)                                                                     \
    FAIL(error, FATINSPECT_DAMAGED, "the new file failed verification, and was discarded: %s", what)

struct item;
struct rewrite_job;
struct selection;
struct workshop;

/* Where slimming and precompiling differ. */
struct method {
    const char *verb, *task; /* such as "slim" and "slimming" */
    /* It may read every file of the same package, so it is called before any is replaced. */
    bool (*select)(struct rewrite_job *job, const fatinspect_file *file,
                   struct selection *selection, struct arena *arena, fatinspect_error **error);
    /* Makes the new form of one binary, and fills in its result. Release `bytes` in any case. */
    bool (*make)(struct workshop *shop, struct item *item, struct patchwork *bytes,
                 fatinspect_error **error);
    /* Fails unless the GPUs get from the new file what they should. */
    bool (*keeps_promise)(const struct rewrite_job *job, const fatinspect_file *old,
                          const fatinspect_file *now, const struct selection *selection,
                          fatinspect_error **error);
};

/* The request, with its options resolved. */
struct rewrite_job {
    const struct method *method;
    struct precompiling *precompiling; /* NULL while slimming */
    uint64_t flags;
    const fatinspect_device *const *devices;
    size_t device_count;
    fatinspect_options options;
    struct progress progress; /* in bytes of the input */
};

/* Holds what is newly made for one file on the disk, until that is written. */
struct workshop {
    struct rewrite_job *job;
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
static inline bool may_go_on(struct rewrite_job *job, uint64_t bytes_done, fatinspect_error **error)
{
    fatinspect_progress_add(&job->progress, bytes_done);
    return fatinspect_progress_may_go_on(&job->progress, error);
}
