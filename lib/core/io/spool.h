/*
 * A spool is a temporary file for bytes that arrive as a stream but must be read in any order. It
 * has no name, so it disappears however the process ends.
 */
#pragma once

#include "core/base/array.h"
#include "core/io/source.h"

#include <pthread.h>

struct spool {
    int fd; /* -1 until the first write */
    uint64_t size;
};

#define EMPTY_SPOOL ((struct spool){.fd = -1})

/* TMPDIR, or else a folder on the disk. */
const char *fatinspect_temporary_folder(void);

bool fatinspect_spool_append(struct spool *spool, const void *data, size_t size,
                             fatinspect_error **error);
/* The bytes from `start` on. */
struct source fatinspect_spool_source(const struct spool *spool, uint64_t start);
/* Gives up the bytes from `start` on; later ones take their place. */
void fatinspect_spool_rewind(struct spool *spool, uint64_t start);
void fatinspect_spool_close(struct spool *spool);

/* Spools that threads take turns with. What is in them stays until the set is released. */
struct spool_set {
    pthread_mutex_t lock;
    ARRAY(struct spool) idle;
    size_t count; /* of all, so that there is always room for one that comes back */
};

#define EMPTY_SPOOL_SET ((struct spool_set){.lock = PTHREAD_MUTEX_INITIALIZER})

bool fatinspect_spool_borrow(struct spool_set *set, struct spool *spool, fatinspect_error **error);
void fatinspect_spool_give_back(struct spool_set *set, struct spool spool);
void fatinspect_spool_set_release(struct spool_set *set);

/*
 * Makes a source of a descriptor that is not ours: of a duplicate if it is a regular file, else of
 * a spool with all that it has to give. The caller closes `*owned_fd` unless it is -1, even after
 * a failure.
 */
bool fatinspect_spool_or_duplicate(int fd, const fatinspect_options *options, int *owned_fd,
                                   struct source *source, fatinspect_error **error);
