#include "core/io/attributes.h"

#include "core/base/text.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"

/* A new file starts with the default ACL of its folder. */
static bool drop_inherited_acl(int fd)
{
    fremovexattr(fd, DEFAULT_ACL);
    return fremovexattr(fd, ACCESS_ACL) == 0 || fgetxattr(fd, ACCESS_ACL, NULL, 0) <= 0;
}

static int copy_extended_attributes(const char *path, int fd, bool *has_same_acl)
{
    if (llistxattr(path, NULL, 0) <= 0)
        return 0;
    char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!names)
        return ENOMEM;
    char *value = names + XATTR_LIST_MAX;
    ssize_t size = llistxattr(path, names, XATTR_LIST_MAX);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t length = lgetxattr(path, names + at, value, XATTR_SIZE_MAX);
        bool is_copied = length >= 0 && fsetxattr(fd, names + at, value, (size_t)length, 0) == 0;
        *has_same_acl &= is_copied || !equal(names + at, ACCESS_ACL);
    }
    free(names);
    return 0;
}

int fatinspect_copy_attributes(const char *path, const struct stat *status, int fd)
{
    mode_t mode = status->st_mode & 07777;
    bool has_same_acl = drop_inherited_acl(fd);
    bool has_same_group = fchown(fd, (uid_t)-1, status->st_gid) == 0;
    if (fchown(fd, status->st_uid, (gid_t)-1) != 0)
        mode &= ~(mode_t)S_ISUID;
    int failure = copy_extended_attributes(path, fd, &has_same_acl);
    /* The group's bits would now apply to other people, so they may give only what everyone has. */
    if (!has_same_group || !has_same_acl)
        mode &= ~(mode_t)(S_ISGID | S_IRWXG) | (mode & S_IRWXO) << 3;
    return failure || fchmod(fd, mode) == 0 ? failure : errno;
}
