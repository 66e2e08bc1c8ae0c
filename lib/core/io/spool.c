#include "core/io/spool.h"

#include "core/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* /tmp is often kept in memory, which a member of some gigabytes should not fill. */
const char *fatinspect_temporary_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    if (folder && *folder)
        return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int open_unnamed(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    char path[PATH_MAX]; /* for file systems without O_TMPFILE */
    snprintf(path, sizeof path, "%s/fatinspect-XXXXXX", folder);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

/* Writes everything, or returns false with errno set. */
static bool write_at(int fd, uint64_t offset, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

bool fatinspect_spool_append(struct spool *spool, const void *data, size_t size,
                             fatinspect_error **error)
{
    if (spool->fd < 0)
        spool->fd = open_unnamed(fatinspect_temporary_folder());
    if (spool->fd < 0 || !write_at(spool->fd, spool->size, data, size)) {
        int number = errno;
        fatinspect_error_set_errno(error, FATINSPECT_UNREADABLE, number,
                                   "cannot keep a temporary copy in %s (TMPDIR names the folder)",
                                   fatinspect_temporary_folder());
        return false;
    }
    spool->size += size;
    return true;
}

static bool drain(struct spool *spool, int fd, const fatinspect_options *options,
                  fatinspect_error **error)
{
    char block[32 * 1024];
    bool is_tar = false; /* which has many members, and may be a whole container image */
    for (;;) {
        ssize_t got = read(fd, block, sizeof block);
        if (got == 0)
            return true;
        if (got > 0 && !spool->size)
            is_tar = HAS_LITERAL(((struct bytes){(uint8_t *)block, (size_t)got}), 257, "ustar");
        if (got > 0 && !fatinspect_spool_append(spool, block, (size_t)got, error))
            return false;
        if (got < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        else if (got < 0 && errno != EINTR)
            return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
        if (is_tar && spool->size > options->max_total_size)
            return OVER_LIMIT(error, "the stream", "max-total-size", options->max_total_size);
        if (!is_tar && spool->size > options->max_member_size)
            return OVER_LIMIT(error, "the stream", "max-member-size", options->max_member_size);
    }
}

struct source fatinspect_spool_source(const struct spool *spool, uint64_t start)
{
    if (spool->fd < 0)
        return fatinspect_source_of_memory(NULL, 0);
    return (struct source){SOURCE_SPOOL, .fd = spool->fd, .base = start,
                           .size = spool->size - start};
}

void fatinspect_spool_rewind(struct spool *spool, uint64_t start)
{
    spool->size = start;
}

void fatinspect_spool_close(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    *spool = EMPTY_SPOOL;
}

bool fatinspect_spool_borrow(struct spool_set *set, struct spool *spool, fatinspect_error **error)
{
    bool ok = true;
    pthread_mutex_lock(&set->lock);
    if (set->idle.count) {
        *spool = set->idle.items[--set->idle.count];
    } else {
        *spool = EMPTY_SPOOL;
        set->idle.items = fatinspect_array_grow(set->idle.items, set->count, &set->idle.capacity,
                                                sizeof *spool, error);
        ok = set->count < set->idle.capacity;
        set->count += ok;
    }
    pthread_mutex_unlock(&set->lock);
    return ok;
}

void fatinspect_spool_give_back(struct spool_set *set, struct spool spool)
{
    pthread_mutex_lock(&set->lock);
    set->idle.items[set->idle.count++] = spool;
    pthread_mutex_unlock(&set->lock);
}

void fatinspect_spool_set_release(struct spool_set *set)
{
    FOR_EACH (spool, set->idle)
        fatinspect_spool_close(spool);
    free(set->idle.items);
}

bool fatinspect_spool_or_duplicate(int fd, const fatinspect_options *options, int *owned_fd,
                                   struct source *source, fatinspect_error **error)
{
    struct stat status;
    *owned_fd = -1;
    if (fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
        *owned_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        return *owned_fd >= 0 ? fatinspect_source_of_fd(source, *owned_fd, error)
                              : FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    }
    struct spool spool = EMPTY_SPOOL;
    bool ok = drain(&spool, fd, options, error);
    *owned_fd = spool.fd;
    *source = fatinspect_spool_source(&spool, 0);
    return ok;
}
