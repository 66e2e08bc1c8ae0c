#include "core/io/source.h"

#include "core/base/array.h"
#include "core/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_AFTER_JUMP = 256
};

static bool changed(fatinspect_error **error)
{
    return FAIL(error, FATINSPECT_UNREADABLE, "the file changed while it was being read");
}

struct source fatinspect_source_of_memory(const void *data, size_t size)
{
    return (struct source){SOURCE_MEMORY, .memory = size ? data : "", .size = size};
}

struct source fatinspect_source_of_callback(fatinspect_read_fn read, void *data, uint64_t size)
{
    return (struct source){SOURCE_CALLBACK, .callback = {read, data}, .size = size};
}

bool fatinspect_callback_check(fatinspect_read_fn read, uint64_t size, fatinspect_error **error)
{
    return given(read, error) && (size <= INT64_MAX || FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                                                            "the size is too large for a file"));
}

struct source fatinspect_source_cached(const struct source *source, struct read_cache *cache)
{
    struct source cached = *source;
    if (source->cache || source->kind == SOURCE_MEMORY)
        return cached;
    cache->first = source->base;
    cache->end = source->base + source->size;
    cache->offset = cache->size = 0;
    cached.cache = cache;
    return cached;
}

bool fatinspect_source_of_fd(struct source *source, int fd, fatinspect_error **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    if (S_ISDIR(status.st_mode))
        return FAIL(error, FATINSPECT_UNSUPPORTED, "is a folder, not a single file");
    if (!S_ISREG(status.st_mode))
        return FAIL(error, FATINSPECT_UNREADABLE, "is not a regular file");
    *source = (struct source){
        .kind = SOURCE_FILE,
        .fd = fd,
        .size = (uint64_t)status.st_size,
        .identity = identity_of(&status),
    };
    return true;
}

int fatinspect_open_for_reading(const char *path, fatinspect_error **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        fatinspect_error_set_errno(error, FATINSPECT_UNREADABLE, errno, "cannot open");
    else
        posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM); /* reading ahead would fetch the payloads too */
    return fd;
}

static bool same_file(const struct identity *then, int fd, fatinspect_error **error)
{
    struct stat now;
    if (fstat(fd, &now) != 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    return has_identity(&now, *then) || changed(error);
}

bool fatinspect_source_unchanged(const struct source *source, fatinspect_error **error)
{
    return source->kind != SOURCE_FILE || same_file(&source->identity, source->fd, error);
}

static bool read_fully(int fd, uint64_t offset, uint8_t *buffer, size_t size,
                       fatinspect_error **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, buffer + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return changed(error);
        if (got < 0 && errno != EINTR)
            return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool in_source(const struct source *source, uint64_t offset, uint64_t size,
                      fatinspect_error **error)
{
    return range_fits(offset, size, source->size) ||
           DAMAGED(error, source->size, "the file is cut short");
}

void fatinspect_source_let_go(struct source *held)
{
    if (held->kind == SOURCE_FILE)
        close(held->fd);
    *held = (struct source){0};
}

const struct source *fatinspect_source_hold(const struct source *source, struct source *held,
                                            fatinspect_error **error)
{
    if (source->kind != SOURCE_CLOSED_FILE)
        return source;
    if (held->identity.device != source->identity.device ||
        held->identity.inode != source->identity.inode)
        fatinspect_source_let_go(held);
    int fd =
        held->kind == SOURCE_FILE ? held->fd : fatinspect_open_for_reading(source->path, error);
    if (fd < 0)
        return NULL;
    *held = *source;
    held->kind = SOURCE_FILE;
    held->fd = fd;
    return held;
}

static bool reopen_and_read(const struct source *source, uint64_t offset, void *buffer, size_t size,
                            fatinspect_error **error)
{
    int fd = fatinspect_open_for_reading(source->path, error);
    if (fd < 0)
        return false;
    bool ok =
        read_fully(fd, offset, buffer, size, error) && same_file(&source->identity, fd, error);
    close(fd);
    return ok;
}

static bool call_back(const struct source *source, uint64_t offset, void *buffer, size_t size,
                      fatinspect_error **error)
{
    int failure = size ? source->callback.read(offset, buffer, size, source->callback.data) : 0;
    if (failure)
        fatinspect_error_set_errno(error, FATINSPECT_UNREADABLE, failure > 0 ? failure : EIO,
                                   "cannot read");
    return !failure;
}

/* Here and in read_cached(), `offset` includes the source's base. */
static bool read_directly(const struct source *source, uint64_t offset, void *buffer, size_t size,
                          fatinspect_error **error)
{
    switch (source->kind) {
    case SOURCE_MEMORY:
        memcpy(buffer, source->memory + offset, size);
        return true;
    case SOURCE_CLOSED_FILE:
        return reopen_and_read(source, offset, buffer, size, error);
    case SOURCE_CALLBACK:
        return call_back(source, offset, buffer, size, error);
    case SOURCE_PACKED:
        return source->packed->read(source->packed, offset, buffer, size, error);
    default:
        return read_fully(source->fd, offset, buffer, size, error);
    }
}

/*
 * It reads whole blocks, as a disk does, and no block that the request does not touch. After a long
 * jump in a file it reads only a little, since copying a block costs more than the call.
 */
static bool read_cached(const struct source *source, uint64_t offset, void *buffer, size_t size,
                        fatinspect_error **error)
{
    struct read_cache *cache = source->cache;
    if (offset < cache->offset || !range_fits(offset - cache->offset, size, cache->size)) {
        uint64_t last_block = (offset + size - 1) / CACHE_BLOCK_SIZE;
        uint64_t start = MAX(offset - offset % CACHE_BLOCK_SIZE, cache->first);
        uint64_t end = MIN((last_block + 1) * CACHE_BLOCK_SIZE, cache->end);
        if (source->kind != SOURCE_CALLBACK &&
            offset > cache->offset + cache->size + CACHE_BLOCK_SIZE) {
            start = offset;
            end = MIN(end, offset + MAX(size, (size_t)READ_AFTER_JUMP));
        }
        cache->size = 0;
        if (!read_directly(source, start, cache->data, (size_t)(end - start), error))
            return false;
        cache->offset = start;
        cache->size = (size_t)(end - start);
    }
    memcpy(buffer, cache->data + (offset - cache->offset), size);
    return true;
}

bool fatinspect_source_read(const struct source *source, uint64_t offset, void *buffer, size_t size,
                            fatinspect_error **error)
{
    if (!in_source(source, offset, size, error))
        return false;
    if (source->cache && size && size <= CACHE_BLOCK_SIZE)
        return read_cached(source, source->base + offset, buffer, size, error);
    return read_directly(source, source->base + offset, buffer, size, error);
}

bool fatinspect_source_peek(const struct source *source, uint64_t offset, uint64_t end,
                            void *buffer, size_t size, struct bytes *view, fatinspect_error **error)
{
    *view = (struct bytes){buffer, offset < end ? (size_t)MIN(size, end - offset) : 0};
    return !view->size || fatinspect_source_read(source, offset, buffer, view->size, error);
}

bool fatinspect_source_load(const struct source *source, uint64_t offset, uint64_t size,
                            struct buffer *buffer, struct bytes *view, fatinspect_error **error)
{
    if (!in_source(source, offset, size, error) ||
        !fatinspect_buffer_reserve(buffer, size, error) ||
        !fatinspect_source_read(source, offset, buffer->data, (size_t)size, error))
        return false;
    buffer->data[size] = '\0';
    *view = (struct bytes){buffer->data, (size_t)size};
    return true;
}

void fatinspect_source_expect(const struct source *source, uint64_t offset, uint64_t size)
{
    if (source->kind == SOURCE_FILE && offset < source->size)
        posix_fadvise(source->fd, (off_t)(source->base + offset),
                      (off_t)MIN(size, source->size - offset), POSIX_FADV_WILLNEED);
}
