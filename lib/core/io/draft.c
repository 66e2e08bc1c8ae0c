#include "core/io/draft.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PREFIX ".fatinspect-"
#define ENDING ".tmp"

int fatinspect_draft_path(const char *target, char path[PATH_MAX])
{
    static atomic_ullong count; /* for a clock that has not moved since the last call */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    unsigned long long number =
        (unsigned long long)now.tv_sec * 1000000000 + (unsigned long long)now.tv_nsec + count++;
    int length = snprintf(path, PATH_MAX, "%.*s" PREFIX "%d-%llu" ENDING,
                          (int)(base_name(target) - target), target, getpid(), number);
    return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

pid_t fatinspect_draft_maker(const char *name)
{
    if (!starts_with(name, PREFIX))
        return 0;
    char *end;
    long maker = strtol(name + strlen(PREFIX), &end, 10);
    size_t digits = *end == '-' ? strspn(++end, "0123456789") : 0;
    return maker > 0 && maker <= INT_MAX && digits && equal(end + digits, ENDING) ? (pid_t)maker
                                                                                  : 0;
}

int fatinspect_draft_open(struct draft *draft, const char *target, mode_t mode)
{
    *draft = (struct draft){target, .fd = -1};
    int failure = fatinspect_draft_path(target, draft->path);
    if (failure)
        return failure;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(base_name(target) - target), target);
    if (access("/proc/self/fd", X_OK) == 0) /* through which it will get its name */
        draft->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (draft->fd >= 0)
        return 0;
    draft->fd = open(draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    draft->has_name = draft->fd >= 0;
    return draft->has_name ? 0 : errno;
}

int fatinspect_draft_finish(struct draft *draft)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", draft->fd);
    if (!draft->has_name && linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) != 0)
        return errno;
    draft->has_name = true;
    int result = close(draft->fd); /* some file systems report a failed write only now */
    draft->fd = -1;
    return result == 0 ? 0 : errno;
}

int fatinspect_draft_rename(struct draft *draft, bool may_replace)
{
    bool is_done = !may_replace &&
                   renameat2(AT_FDCWD, draft->path, AT_FDCWD, draft->target, RENAME_NOREPLACE) == 0;
    /* NFS lacks that flag. There it must do that the name was free a moment ago. */
    if (!is_done && (may_replace || errno == EINVAL || errno == ENOSYS))
        is_done = rename(draft->path, draft->target) == 0;
    draft->has_name = !is_done;
    return is_done ? 0 : errno;
}

void fatinspect_draft_drop(struct draft *draft)
{
    if (draft->fd >= 0)
        close(draft->fd);
    if (draft->has_name)
        unlink(draft->path);
}

int fatinspect_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return errno;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return 0;
}

sigset_t fatinspect_hold_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaddset(&blocked, fatal[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}
