#include "doctor/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,
    LARGEST_FILE = 256 << 20
};

struct path fatinspect_path(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(path.s, sizeof path.s, format, arguments) >= sizeof path.s)
        path.s[0] = '\0';
    va_end(arguments);
    return path;
}

struct path fatinspect_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return fatinspect_path("%.*s", slash ? (int)(slash - path) : 0, path);
}

bool fatinspect_path_next(const char **list, const char *separators, struct path *item)
{
    if (!*list)
        return false;
    size_t length = strcspn(*list, separators);
    *item = fatinspect_path("%.*s", (int)MIN(length, (size_t)PATH_MAX), *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}

/* False, with errno EINVAL, for a file that is no link. */
static bool read_link(const char *root, const char *path, struct path *target)
{
    ssize_t length =
        readlink(fatinspect_path("%s%s", root, path).s, target->s, sizeof target->s - 1);
    target->s[MAX(length, 0)] = '\0';
    return length > 0;
}

static struct path no_path(int failure)
{
    errno = failure;
    return (struct path){""};
}

struct path fatinspect_root_resolve(const char *root, const char *path)
{
    struct path done = {""};
    struct path pending = fatinspect_path("%s", path);
    struct path name;
    struct path target;
    if (!*pending.s)
        return no_path(ENOENT);
    int links = 0;
    for (const char *rest = pending.s; fatinspect_path_next(&rest, "/", &name);) {
        if (equal(name.s, ".."))
            done = fatinspect_path_folder(done.s);
        if (!*name.s || equal(name.s, ".") || equal(name.s, ".."))
            continue;
        struct path next = fatinspect_path("%s/%s", done.s, name.s);
        if (!*next.s)
            return no_path(ENAMETOOLONG);
        if (!read_link(root, next.s, &target)) {
            if (errno != EINVAL)
                return no_path(errno);
            done = next;
            continue;
        }
        pending = fatinspect_path("%s/%s", target.s, rest ? rest : "");
        if (++links > MOST_LINKS || !*pending.s)
            return no_path(ELOOP);
        rest = pending.s;
        if (*target.s == '/')
            done.s[0] = '\0';
    }
    return *done.s ? done : (struct path){"/"};
}

struct path fatinspect_root_follow(const char *root, const char *path)
{
    struct path target;
    if (!read_link(root, path, &target) || *target.s == '/')
        return target;
    return fatinspect_path("%s/%s", fatinspect_path_folder(path).s, target.s);
}

/* The path by which we can reach a file. */
static struct path outer_path(const char *root, const char *path)
{
    if (!*root)
        return fatinspect_path("%s", path);
    struct path real = fatinspect_root_resolve(root, path);
    return *real.s ? fatinspect_path("%s%s", root, real.s) : real;
}

bool fatinspect_root_stat(const char *root, const char *path, struct stat *status)
{
    return stat(outer_path(root, path).s, status) == 0;
}

bool fatinspect_root_has(const char *root, const char *folder, const char *name)
{
    struct stat status;
    return fatinspect_root_stat(root, fatinspect_path("%s/%s", folder, name).s, &status);
}

/* Devices are not even opened, since that alone can have effects. */
static int open_regular(const char *root, const char *path, struct stat *status)
{
    struct path outer = outer_path(root, path);
    if (stat(outer.s, status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status->st_mode) ? open(outer.s, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

size_t fatinspect_root_peek(const char *root, const char *path, void *buffer, size_t size)
{
    struct stat status;
    int fd = open_regular(root, path, &status);
    if (fd < 0)
        return 0;
    ssize_t count = read(fd, buffer, size);
    close(fd);
    return (size_t)MAX(count, 0);
}

struct label fatinspect_text_after(const char *root, const char *path, const char *key)
{
    enum {
        STEP = 1 << 16,
        OVERLAP = 256 /* holds a key and a label */
    };
    struct label found = {""};
    struct stat status;
    char piece[STEP + OVERLAP + 1];
    int fd = open_regular(root, path, &status);
    for (off_t offset = 0; fd >= 0 && !*found.s && offset < status.st_size; offset += STEP) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(fd, piece, STEP + OVERLAP, offset));
        char *end = piece + MAX(count, 0);
        *end = '\0';
        for (const char *at = piece; !*found.s &&
                                     (at = memmem(at, (size_t)(end - at), key, strlen(key))) &&
                                     at < piece + STEP;) {
            at += strlen(key);
            snprintf(found.s, sizeof found.s, "%.*s", (int)strcspn(at, "%\r\n"), at);
        }
    }
    if (fd >= 0)
        close(fd);
    return found;
}

/* Files in /proc give no size, so `room` is only where to start. */
static bool read_all(int fd, size_t room, struct contents *contents, fatinspect_error **error)
{
    for (; room <= LARGEST_FILE; room *= 2) {
        char *data = allocated(realloc(contents->data, room + 1), error);
        if (!data)
            return false;
        contents->data = data;
        ssize_t count = 1;
        while (contents->size < room && count > 0) {
            count = TEMP_FAILURE_RETRY(read(fd, data + contents->size, room - contents->size));
            contents->size += (size_t)MAX(count, 0);
        }
        data[contents->size] = '\0';
        if (count <= 0) {
            contents->failure = count ? errno : 0;
            return true;
        }
    }
    contents->failure = EFBIG;
    return true;
}

bool fatinspect_root_read(const char *root, const char *path, struct contents *contents,
                          fatinspect_error **error)
{
    struct stat status;
    int fd = open_regular(root, path, &status);
    *contents = (struct contents){.failure = fd < 0 ? errno : 0};
    if (fd < 0)
        return true;
    bool ok = read_all(fd, (size_t)MIN(status.st_size, LARGEST_FILE) + 4096, contents, error);
    close(fd);
    if (!ok || contents->failure) {
        free(contents->data);
        *contents = (struct contents){.failure = contents->failure};
    }
    return ok;
}

char *fatinspect_next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    for (size_t end = line ? strlen(line) : 0; end && is_space(line[end - 1]); end--)
        line[end - 1] = '\0';
    return line;
}

static unsigned char type_of(DIR *stream, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN ||
        fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return entry->d_type;
    return (unsigned char)IFTODT(status.st_mode);
}

bool fatinspect_root_list(const char *root, const char *path, struct folder *folder,
                          fatinspect_error **error)
{
    DIR *stream = opendir(fatinspect_path("%s%s/", root, path).s);
    *folder = (struct folder){.failure = stream ? 0 : errno};
    if (!stream)
        return folder->failure != ENOMEM || allocated(NULL, error);
    bool ok = true;
    for (const struct dirent *found; ok && (errno = 0, found = readdir(stream));) {
        if (equal(found->d_name, ".") || equal(found->d_name, ".."))
            continue;
        struct folder_entry entry = {fatinspect_arena_copy(&folder->names, found->d_name, error),
                                     type_of(stream, found)};
        ok = entry.name && PUSH(folder->entries, entry, error);
    }
    folder->failure = errno;
    closedir(stream);
    SORT(folder->entries, fatinspect_compare_strings); /* each starts with its name */
    return ok;
}

void fatinspect_folder_release(struct folder *folder)
{
    free(folder->entries.items);
    fatinspect_arena_release(&folder->names);
}
