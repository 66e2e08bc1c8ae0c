#include "slim/tree.h"

#include "container/root.h"
#include "io/draft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 1 << 20,
    KERNEL_BLOCK_SIZE = 64 << 20,
    LONGEST_ATTRIBUTE = 64 * 1024
};

static bool add_name(struct tree *tree, const char *folder, const char *name,
                     fatinspect_error **error)
{
    struct name_on_disk entry = {fatinspect_arena_printf(
        &tree->arena, error, "%s%s%s", folder, *name && !ends_with(folder, "/") ? "/" : "", name)};
    return entry.path &&
           (lstat(entry.path, &entry.status) == 0 ||
            FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot open", entry.path)) &&
           PUSH(tree->names, entry, error);
}

bool fatinspect_tree_list(const char *root, struct tree *tree, fatinspect_error **error)
{
    bool ok = add_name(tree, root, "", error);
    for (size_t i = 0; ok && i < tree->names.count; i++) {
        const char *path = tree->names.items[i].path;
        struct folder folder = {0};
        if (S_ISDIR(tree->names.items[i].status.st_mode))
            ok = fatinspect_root_list(OUR_ROOT, path, &folder, error);
        errno = folder.failure;
        ok = ok && (!errno || FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot list", path));
        FOR_EACH (entry, folder.entries)
            ok = ok && add_name(tree, path, entry->name, error);
        fatinspect_folder_release(&folder);
    }
    return ok;
}

void fatinspect_tree_release(struct tree *tree)
{
    free(tree->names.items);
    fatinspect_arena_release(&tree->arena);
}

struct label fatinspect_inode_key(const struct stat *status)
{
    struct label key;
    snprintf(key.s, sizeof key.s, "%" PRIx64 " %" PRIx64, (uint64_t)status->st_dev,
             (uint64_t)status->st_ino);
    return key;
}

/* The kernel copies a whole file faster, and on some file systems without using room. */
bool fatinspect_copy_bytes(struct slim_job *job, const struct source *from, int fd, const char *to,
                           fatinspect_error **error)
{
    off_t done = 0;
    bool ok = true;
    for (ssize_t copied = from->kind == SOURCE_FILE;
         ok && copied > 0 && (uint64_t)done < from->size;) {
        copied = copy_file_range(from->fd, &done, fd, NULL,
                                 MIN(from->size - (uint64_t)done, (uint64_t)KERNEL_BLOCK_SIZE), 0);
        ok = may_go_on(job, 0, error);
    }
    struct buffer buffer = {0};
    for (uint64_t at = (uint64_t)done; ok && at < from->size; at += BLOCK_SIZE) {
        struct bytes block;
        ok = fatinspect_source_load(from, at, MIN(from->size - at, (uint64_t)BLOCK_SIZE), &buffer,
                                    &block, error) &&
             may_go_on(job, 0, error);
        int failure = ok ? fatinspect_write_all(fd, block.data, block.size) : 0;
        ok = ok && (!failure || cannot_write(to, failure, error));
    }
    free(buffer.data);
    return ok;
}

static bool copy_extended_attributes(const char *from, int fd, fatinspect_error **error)
{
    if (llistxattr(from, NULL, 0) <= 0)
        return true;
    char *names = allocated(malloc(2 * (size_t)LONGEST_ATTRIBUTE), error);
    ssize_t size = names ? llistxattr(from, names, LONGEST_ATTRIBUTE) : 0;
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        char *value = names + LONGEST_ATTRIBUTE;
        ssize_t length = lgetxattr(from, names + at, value, LONGEST_ATTRIBUTE);
        if (length >= 0)
            fsetxattr(fd, names + at, value, (size_t)length, 0);
    }
    bool ok = names != NULL;
    free(names);
    return ok;
}

/* A program must not come to run as another user than before. */
bool fatinspect_copy_attributes(const struct name_on_disk *from, int fd, const char *to,
                                fatinspect_error **error)
{
    mode_t mode = from->status.st_mode & 07777;
    if (fchown(fd, (uid_t)-1, from->status.st_gid) != 0)
        mode &= ~(mode_t)S_ISGID;
    if (fchown(fd, from->status.st_uid, (gid_t)-1) != 0)
        mode &= ~(mode_t)S_ISUID;
    return copy_extended_attributes(from->path, fd, error) &&
           (fchmod(fd, mode) == 0 || cannot_write(to, errno, error));
}

bool fatinspect_copy_name(const struct name_on_disk *from, const char *to, fatinspect_error **error)
{
    mode_t mode = from->status.st_mode;
    char target[PATH_MAX] = "";
    if (S_ISLNK(mode) && readlink(from->path, target, sizeof target - 1) < 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot read", from->path);
    int result = S_ISLNK(mode)   ? symlink(target, to)
                 : S_ISDIR(mode) ? mkdir(to, 0700)
                                 : mknod(to, mode, from->status.st_rdev);
    return result == 0 || cannot_write(to, errno, error);
}
