/* Saves bytes to a path. The path may be a link, a device or a file that cannot be replaced. */
#include "core/base/array.h"
#include "core/base/options.h"
#include "core/base/text.h"
#include "core/io/attributes.h"
#include "core/io/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40 /* as many as Linux follows */
};

/* The functions here return 0, or the errno value of what failed. */
struct saving {
    const char *data;
    size_t size;
    unsigned flags;
    char target[PATH_MAX]; /* the path, with the links at its end followed */
    bool exists;
    struct stat status; /* of the target, if it exists */
};

/* Sets `path` to `name` in the folder of the target. */
static int beside_target(const struct saving *saving, const char *name, char path[PATH_MAX])
{
    int folder_length = *name == '/' ? 0 : (int)(base_name(saving->target) - saving->target);
    int length = snprintf(path, PATH_MAX, "%.*s%s", folder_length, saving->target, name);
    return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* Such a link, as behind /dev/stdout, stands for an open file and not for a path. */
static bool is_link_in_proc(const struct saving *saving)
{
    char folder[PATH_MAX];
    struct statfs system;
    return beside_target(saving, ".", folder) == 0 && statfs(folder, &system) == 0 &&
           system.f_type == PROC_SUPER_MAGIC;
}

static int follow_link(struct saving *saving)
{
    char link[PATH_MAX] = "";
    char next[PATH_MAX];
    if (readlink(saving->target, link, sizeof link - 1) < 0)
        return errno;
    int failure = beside_target(saving, link, next);
    if (!failure)
        memcpy(saving->target, next, strlen(next) + 1);
    return failure;
}

static int find_target(struct saving *saving, const char *path)
{
    int failure = beside_target(&(struct saving){0}, path, saving->target);
    for (int links = 0; !failure; links++) {
        saving->exists = lstat(saving->target, &saving->status) == 0;
        if (!saving->exists)
            return errno == ENOENT ? 0 : errno;
        if (saving->flags & FATINSPECT_SAVE_NEW)
            return EEXIST;
        if (!S_ISLNK(saving->status.st_mode) || (saving->flags & FATINSPECT_SAVE_NO_FOLLOW) ||
            is_link_in_proc(saving))
            return 0;
        failure = links < MOST_LINKS ? follow_link(saving) : ELOOP;
    }
    return failure;
}

static int write_all(const struct saving *saving, int fd)
{
    return fatinspect_write_all(fd, saving->data, saving->size);
}

/* Some file systems report a failed write only when the file is closed. */
static int close_after(int fd, int failure)
{
    return close(fd) != 0 && !failure ? errno : failure;
}

static bool replaces_regular_file(const struct saving *saving)
{
    return saving->exists && S_ISREG(saving->status.st_mode);
}

/* The descriptor of ours that a link such as /proc/self/fd/1 stands for, or -1. */
static int own_descriptor(const struct saving *saving)
{
    const char *name = base_name(saving->target);
    int fd = is_digit(*name) && is_link_in_proc(saving) ? (int)strtol(name, NULL, 10) : -1;
    struct stat named;
    struct stat own;
    bool is_own = fd >= 0 && stat(saving->target, &named) == 0 && fstat(fd, &own) == 0 &&
                  named.st_dev == own.st_dev && named.st_ino == own.st_ino &&
                  (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
    return is_own ? fd : -1;
}

/* The room is claimed first, so that a full disk leaves the old bytes. */
static int overwrite(const struct saving *saving, int fd)
{
    struct stat old;
    if (fstat(fd, &old) != 0 || !S_ISREG(old.st_mode))
        return write_all(saving, fd);
    int failure = saving->size ? posix_fallocate(fd, 0, (off_t)saving->size) : 0;
    if (failure == ENOSPC || failure == EFBIG || failure == EDQUOT)
        return ftruncate(fd, old.st_size) == 0 ? failure : errno;
    failure = write_all(saving, fd);
    return failure || ftruncate(fd, (off_t)saving->size) == 0 ? failure : errno;
}

/* Opening standard output anew would empty the log that it is redirected to. */
static int write_in_place(const struct saving *saving)
{
    int fd = own_descriptor(saving);
    if (fd >= 0)
        return write_all(saving, fd);
    fd = open(saving->target, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? errno : close_after(fd, overwrite(saving, fd));
}

static bool keeps_attributes(const struct saving *saving)
{
    return replaces_regular_file(saving) && !(saving->flags & FATINSPECT_SAVE_NO_FOLLOW);
}

static int fill_draft(const struct saving *saving, int fd)
{
    struct stat old = saving->status;
    old.st_mode &= 0777;
    int failure = write_all(saving, fd);
    if (!failure && keeps_attributes(saving))
        failure = fatinspect_copy_attributes(saving->target, &old, fd);
    if (!failure && (saving->flags & FATINSPECT_SAVE_ATOMIC) && fsync(fd) != 0)
        return errno;
    return failure;
}

/* Ctrl-C waits until the draft has its name, or is gone. */
static int write_undisturbed(const struct saving *saving)
{
    sigset_t before = fatinspect_hold_signals();
    struct draft draft;
    int failure =
        fatinspect_draft_open(&draft, saving->target, keeps_attributes(saving) ? 0600 : 0666);
    failure = failure ? failure : fill_draft(saving, draft.fd);
    failure = failure ? failure : fatinspect_draft_finish(&draft);
    if (!failure)
        failure = fatinspect_draft_rename(&draft, !(saving->flags & FATINSPECT_SAVE_NEW));
    fatinspect_draft_drop(&draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static int save(struct saving *saving, const char *path)
{
    int failure = find_target(saving, path);
    if (failure)
        return failure;
    bool follows = !(saving->flags & FATINSPECT_SAVE_NO_FOLLOW);
    if (follows && saving->exists && !replaces_regular_file(saving))
        return write_in_place(saving);

    failure = write_undisturbed(saving);
    /* Its folder is read-only, or it is a file that was mounted into a container. */
    bool cannot_be_replaced =
        failure == EACCES || failure == EPERM || failure == EROFS || failure == EBUSY;
    if (cannot_be_replaced && follows && saving->exists &&
        !(saving->flags & FATINSPECT_SAVE_ATOMIC))
        return write_in_place(saving);
    return failure;
}

bool fatinspect_save(const char *path, const void *data, size_t size, unsigned flags,
                     fatinspect_error **error)
{
    unsigned known = FATINSPECT_SAVE_NEW | FATINSPECT_SAVE_NO_FOLLOW | FATINSPECT_SAVE_ATOMIC;
    if (!given(path && (data || !size), error) || !fatinspect_flags_check(flags, known, error))
        return false;
    struct saving saving = {data, size, flags};
    int failure = save(&saving, path);
    if (failure)
        fatinspect_error_set_errno(error, FATINSPECT_UNWRITABLE, failure, "cannot write %s", path);
    return !failure;
}
