/*
 * A source supplies bytes from memory, from a file or from the caller's read function. Files are
 * read with pread() and are not mapped, so a file that shrinks gives an error and not SIGBUS.
 */
#pragma once

#include "core/base/buffer.h"
#include "core/base/bytes.h"

#include <sys/stat.h>

enum source_kind {
    SOURCE_MEMORY,
    SOURCE_FILE,
    SOURCE_CLOSED_FILE, /* opened anew for each read, so that it takes up no descriptor */
    SOURCE_SPOOL,       /* a temporary file of ours, which nobody else can change */
    SOURCE_CALLBACK,
    SOURCE_PACKED /* a file in blocks that are expanded as they are read */
};

/* Put one first in a larger struct to give `read` its state. Any thread may call it. */
struct packed_file {
    bool (*read)(const struct packed_file *file, uint64_t offset, uint8_t *buffer, size_t size,
                 fatinspect_error **error);
};

/* A source owns nothing, and may be copied. */
struct source {
    enum source_kind kind;
    union {
        const uint8_t *memory;
        int fd;
        const char *path;
        struct {
            fatinspect_read_fn read;
            void *data;
        } callback;
        const struct packed_file *packed;
    };
    uint64_t base, size; /* the range */
    struct identity {
        dev_t device;
        ino_t inode;
        off_t size;
        struct timespec modified;
    } identity;               /* of a file, when the source was made */
    struct read_cache *cache; /* or NULL */
};

static inline struct identity identity_of(const struct stat *status)
{
    return (struct identity){status->st_dev, status->st_ino, status->st_size, status->st_mtim};
}

/* Whether it is still the same file, and has not been written to. */
static inline bool has_identity(const struct stat *now, struct identity then)
{
    return now->st_dev == then.device && now->st_ino == then.inode && now->st_size == then.size &&
           now->st_mtim.tv_sec == then.modified.tv_sec &&
           now->st_mtim.tv_nsec == then.modified.tv_nsec;
}

enum {
    CACHE_BLOCK_SIZE = 4096
};

/* Headers are small and lie close together, so the blocks around the last small read are kept. */
struct read_cache {
    uint64_t first, end; /* what may be read; all offsets here include the source's `base` */
    uint64_t offset;
    size_t size;
    uint8_t data[2 * CACHE_BLOCK_SIZE];
};

struct source fatinspect_source_of_memory(const void *data, size_t size);
struct source fatinspect_source_of_callback(fatinspect_read_fn read, void *data, uint64_t size);
/* Checks the arguments of a public function that takes a callback. */
bool fatinspect_callback_check(fatinspect_read_fn read, uint64_t size, fatinspect_error **error);
/* Describes the regular file behind `fd`. */
bool fatinspect_source_of_fd(struct source *source, int fd, fatinspect_error **error);
/* Opens a path for reading, without waiting on a FIFO, and without read-ahead. Returns -1 on
 * failure. */
int fatinspect_open_for_reading(const char *path, fatinspect_error **error);

/*
 * The same source, with its small reads and those of its parts going through `cache`, unless it has
 * one already. The result is for one thread, and must not outlive the cache.
 */
struct source fatinspect_source_cached(const struct source *source, struct read_cache *cache);

/*
 * Returns a source for many reads, or NULL on failure. A closed file is opened once, in `held`, and
 * stays open until `held` gets another file or is let go. All zero holds nothing.
 */
const struct source *fatinspect_source_hold(const struct source *source, struct source *held,
                                            fatinspect_error **error);
void fatinspect_source_let_go(struct source *held);

/* The caller has checked the range. */
static inline struct source source_part(const struct source *whole, uint64_t offset, uint64_t size)
{
    struct source part = *whole;
    part.base += offset;
    part.size = size;
    return part;
}

/* Lets the disk start on a range that is about to be read from front to back. */
void fatinspect_source_expect(const struct source *source, uint64_t offset, uint64_t size);
/* Reads exactly `size` bytes. A range outside the source is damage. */
bool fatinspect_source_read(const struct source *source, uint64_t offset, void *buffer, size_t size,
                            fatinspect_error **error);
/* Reads as many of `size` bytes as lie before `end`, and sets `view` to them. */
bool fatinspect_source_peek(const struct source *source, uint64_t offset, uint64_t end,
                            void *buffer, size_t size, struct bytes *view,
                            fatinspect_error **error);
/* Fails if the file was written to since the source was made. */
bool fatinspect_source_unchanged(const struct source *source, fatinspect_error **error);

/* Reads a range into `buffer`, puts a NUL after it, and sets `view` to it. */
bool fatinspect_source_load(const struct source *source, uint64_t offset, uint64_t size,
                            struct buffer *buffer, struct bytes *view, fatinspect_error **error);
