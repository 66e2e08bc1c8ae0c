#include "rewrite/copy.h"

#include "core/io/attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HOLE_SIZE = 4096,
    BLOCK_SIZE = 1 << 20,
    KERNEL_BLOCK_SIZE = 64 << 20
};

static bool is_zeros(struct bytes bytes)
{
    return !bytes.data[0] && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
}

/* Writes a block at its offset, and leaves a hole for each page of zeros. */
static int write_sparsely(int fd, uint64_t offset, struct bytes block)
{
    int failure = 0;
    for (struct bytes page; !failure && block.size; offset += page.size)
        if (bytes_take(&block, MIN(block.size, (size_t)HOLE_SIZE), &page) && !is_zeros(page))
            failure = lseek(fd, (off_t)offset, SEEK_SET) < 0
                          ? errno
                          : fatinspect_write_all(fd, page.data, page.size);
    return failure;
}

/* A hole can be vast, so it is not read if the kernel can tell where it ends. */
static uint64_t next_data(const struct source *from, uint64_t offset)
{
    off_t found =
        from->kind == SOURCE_FILE ? lseek(from->fd, (off_t)offset, SEEK_DATA) : (off_t)offset;
    return found >= 0 ? (uint64_t)found : errno == ENXIO ? from->size : offset;
}

/*
 * The kernel copies a whole file faster, and on some file systems without using room. Bytes from
 * memory are a package record, which must be written even after a request to stop.
 */
static bool copy_bytes(struct rewrite_job *job, const struct source *from, bool keeps_holes,
                       const struct draft *to, fatinspect_error **error)
{
    off_t done = 0;
    bool ok = true;
    for (ssize_t copied = from->kind == SOURCE_FILE && !keeps_holes;
         ok && copied > 0 && (uint64_t)done < from->size;) {
        copied = copy_file_range(from->fd, &done, to->fd, NULL,
                                 MIN(from->size - (uint64_t)done, (uint64_t)KERNEL_BLOCK_SIZE), 0);
        ok = may_go_on(job, 0, error);
    }
    struct buffer buffer = {0};
    for (uint64_t at = (uint64_t)done;
         ok && (at = keeps_holes ? next_data(from, at) : at) < from->size; at += BLOCK_SIZE) {
        struct bytes block;
        ok = fatinspect_source_load(from, at, MIN(from->size - at, (uint64_t)BLOCK_SIZE), &buffer,
                                    &block, error) &&
             (from->kind == SOURCE_MEMORY || may_go_on(job, 0, error)) &&
             was_written(to->target,
                         keeps_holes ? write_sparsely(to->fd, at, block)
                                     : fatinspect_write_all(to->fd, block.data, block.size),
                         error);
    }
    free(buffer.data);
    return ok && (!keeps_holes || ftruncate(to->fd, (off_t)from->size) == 0 ||
                  was_written(to->target, errno, error));
}

bool fatinspect_write_draft(const struct destination *destination, const struct name_on_disk *model,
                            const struct source *contents, struct draft *draft,
                            fatinspect_error **error)
{
    const char *target = draft->target;
    bool has_holes = model->status.st_blocks * S_BLKSIZE < model->status.st_size;
    struct name_on_disk replaced = {target};
    if (lstat(target, &replaced.status) == 0) /* so that nobody gains access to that name */
        model = &replaced;
    return was_written(target, fatinspect_draft_open(draft, target, 0600), error) &&
           copy_bytes(destination->job, contents, has_holes, draft, error) &&
           was_written(target, fatinspect_copy_attributes(model->path, &model->status, draft->fd),
                       error) &&
           (!is_in_place(destination) || fsync(draft->fd) == 0 ||
            was_written(target, errno, error));
}

/* Python compares the time of a source with the one in its compiled form. */
bool fatinspect_copy_file(const struct destination *destination, const struct name_on_disk *name,
                          fatinspect_error **error)
{
    struct path target = path_in(destination, name->path);
    struct draft draft = {target.s, .fd = -1};
    fatinspect_error *cause = NULL;
    struct source source;
    int fd = fatinspect_open_for_reading(name->path, &cause);
    bool ok = fd >= 0 && fatinspect_source_of_fd(&source, fd, &cause) &&
              fatinspect_write_draft(destination, name, &source, &draft, &cause);
    if (ok)
        futimens(draft.fd, (struct timespec[]){name->status.st_atim, name->status.st_mtim});
    ok = ok && was_written(target.s, fatinspect_draft_finish(&draft), &cause) &&
         was_written(target.s, fatinspect_draft_rename(&draft, true), &cause);
    fatinspect_draft_drop(&draft);
    if (fd >= 0)
        close(fd);
    for (const struct name_on_disk *other = name->next_link; ok && other;
         other = other->next_link) {
        struct path path = path_in(destination, other->path);
        ok = link(target.s, path.s) == 0 || was_written(path.s, errno, &cause);
    }
    return ok || PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", name->path));
}

bool fatinspect_copy_name(const struct destination *destination, const struct name_on_disk *name,
                          fatinspect_error **error)
{
    struct path to = path_in(destination, name->path);
    mode_t mode = name->status.st_mode;
    char target[PATH_MAX] = "";
    if (S_ISLNK(mode) && readlink(name->path, target, sizeof target - 1) < 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot read", name->path);
    int result = S_ISLNK(mode)   ? symlink(target, to.s)
                 : S_ISDIR(mode) ? mkdir(to.s, 0700)
                                 : mknod(to.s, mode, name->status.st_rdev);
    return result == 0 || was_written(to.s, errno, error);
}
