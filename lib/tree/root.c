#include "tree/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,
    LARGEST_FILE = 256 << 20
};

static const struct file_tree *tree_of(const struct root *root)
{
    return root ? root->tree : NULL;
}

struct path fatinspect_root_shown(const struct root *root, const char *path)
{
    return fatinspect_path("%s%s", root ? root->name : "", path);
}

/* False, with errno EINVAL, for a file that is no link. */
static bool read_link(const struct root *root, const char *path, struct path *target)
{
    if (tree_of(root)) {
        const struct tree_node *node = fatinspect_file_tree_find(root->tree, path, false);
        *target = fatinspect_path("%s", node && node->file->target ? node->file->target : "");
        errno = node ? EINVAL : errno;
        return *target->s;
    }
    ssize_t length = readlink(fatinspect_root_shown(root, path).s, target->s, sizeof target->s - 1);
    target->s[MAX(length, 0)] = '\0';
    return length > 0;
}

static struct path no_path(int failure)
{
    errno = failure;
    return (struct path){""};
}

struct path fatinspect_root_resolve(const struct root *root, const char *path)
{
    if (tree_of(root) && *path) {
        const struct tree_node *node = fatinspect_file_tree_find(root->tree, path, true);
        return node ? fatinspect_tree_node_path(node) : no_path(errno);
    }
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

struct path fatinspect_root_follow(const struct root *root, const char *path)
{
    struct path target;
    if (!read_link(root, path, &target) || *target.s == '/')
        return target;
    return fatinspect_path("%s/%s", fatinspect_path_folder(path).s, target.s);
}

/* The path by which we can reach a file under a folder. */
static struct path outer_path(const struct root *root, const char *path)
{
    if (!root)
        return fatinspect_path("%s", path);
    struct path real = fatinspect_root_resolve(root, path);
    return *real.s ? fatinspect_root_shown(root, real.s) : real;
}

static bool stat_node(const struct tree_node *node, struct stat *status)
{
    if (node) {
        const void *identity = S_ISDIR(node->file->mode) ? (const void *)node : node->file;
        *status = (struct stat){.st_ino = (ino_t)(uintptr_t)identity,
                                .st_mode = node->file->mode,
                                .st_size = (off_t)node->file->size};
    }
    return node != NULL;
}

bool fatinspect_root_stat(const struct root *root, const char *path, struct stat *status)
{
    return tree_of(root) ? stat_node(fatinspect_file_tree_find(root->tree, path, true), status)
                         : stat(outer_path(root, path).s, status) == 0;
}

bool fatinspect_root_lstat(const struct root *root, const char *path, struct stat *status)
{
    return tree_of(root) ? stat_node(fatinspect_file_tree_find(root->tree, path, false), status)
                         : lstat(fatinspect_root_shown(root, path).s, status) == 0;
}

const struct stored_file *fatinspect_root_stored(const struct root *root, const char *path)
{
    const struct tree_node *node =
        tree_of(root) ? fatinspect_file_tree_find(root->tree, path, true) : NULL;
    return node ? node->file : NULL;
}

bool fatinspect_root_has(const struct root *root, const char *folder, const char *name)
{
    struct stat status;
    return fatinspect_root_stat(root, fatinspect_path("%s/%s", folder, name).s, &status);
}

bool fatinspect_is_unpacked_container(const char *folder)
{
    struct stat it;
    struct stat ours;
    return fatinspect_root_has(OUR_ROOT, folder, "usr") &&
           fatinspect_root_has(OUR_ROOT, folder, "etc") && !is_environment(OUR_ROOT, folder) &&
           stat(folder, &it) == 0 && stat("/", &ours) == 0 &&
           (it.st_ino != ours.st_ino || it.st_dev != ours.st_dev);
}

/* Devices are not even opened, since that alone can have effects. */
static int open_regular(const struct root *root, const char *path, struct stat *status)
{
    struct path outer = outer_path(root, path);
    if (stat(outer.s, status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status->st_mode) ? open(outer.s, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

bool fatinspect_root_open(const struct root *root, const char *path, struct opened_file *opened,
                          fatinspect_error **error)
{
    struct stat status;
    opened->fd = tree_of(root) ? -1 : open_regular(root, path, &status);
    if (opened->fd >= 0)
        return fatinspect_source_of_fd(&opened->source, opened->fd, error);
    const struct stored_file *file = fatinspect_root_stored(root, path);
    if (file && S_ISREG(file->mode))
        return file->store->open(file->store, file, &opened->source, error);
    return file || errno == EINVAL ? FAIL(error, FATINSPECT_UNREADABLE, "is not a regular file")
                                   : FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot open");
}

void fatinspect_opened_file_close(struct opened_file *opened)
{
    if (opened->fd >= 0)
        close(opened->fd);
    opened->fd = -1;
}

bool fatinspect_root_start(const struct root *root, const char *path, void *buffer, size_t size,
                           struct bytes *start)
{
    struct opened_file opened;
    bool ok = fatinspect_root_open(root, path, &opened, NULL) &&
              fatinspect_source_peek(&opened.source, 0, opened.source.size, buffer, size - 1, start,
                                     NULL);
    fatinspect_opened_file_close(&opened);
    *start = (struct bytes){buffer, ok ? start->size : 0};
    ((char *)buffer)[start->size] = '\0';
    return ok;
}

size_t fatinspect_root_peek(const struct root *root, const char *path, void *buffer, size_t size)
{
    struct bytes start;
    fatinspect_root_start(root, path, buffer, size, &start);
    return start.size;
}

bool fatinspect_next_text_after(const struct source *source, const char *key, uint64_t *offset,
                                struct label *found)
{
    enum {
        STEP = 1 << 16
    };
    char piece[STEP + LONGEST_KEY + sizeof found->s + 1];
    struct bytes view;
    for (; *offset < source->size && fatinspect_source_peek(source, *offset, source->size, piece,
                                                            sizeof piece - 1, &view, NULL);
         *offset += STEP) {
        piece[view.size] = '\0';
        const char *at = memmem(piece, view.size, key, strlen(key));
        if (at && at < piece + STEP) {
            at += strlen(key);
            snprintf(found->s, sizeof found->s, "%.*s", (int)strcspn(at, "%\r\n"), at);
            *offset += (uint64_t)(at - piece);
            return true;
        }
    }
    return false;
}

struct label fatinspect_text_after(const struct root *root, const char *path, const char *key)
{
    struct label found = {""};
    struct opened_file opened;
    uint64_t offset = 0;
    if (fatinspect_root_open(root, path, &opened, NULL))
        while (fatinspect_next_text_after(&opened.source, key, &offset, &found) && !*found.s)
            continue;
    fatinspect_opened_file_close(&opened);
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

static bool read_stored(const struct stored_file *file, struct contents *contents,
                        fatinspect_error **error)
{
    *contents = (struct contents){.failure = !file                       ? errno
                                             : !S_ISREG(file->mode)      ? EINVAL
                                             : file->size > LARGEST_FILE ? EFBIG
                                                                         : 0};
    if (!file || contents->failure)
        return true;
    fatinspect_error *cause = NULL;
    struct buffer buffer = {0};
    struct source source;
    struct bytes all;
    if (file->store->open(file->store, file, &source, &cause) &&
        fatinspect_source_load(&source, 0, source.size, &buffer, &all, &cause)) {
        *contents = (struct contents){(char *)buffer.data, all.size};
        return true;
    }
    free(buffer.data);
    contents->failure = EIO;
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY)
        return PASS_ON(error, cause);
    fatinspect_error_free(cause);
    return true;
}

bool fatinspect_root_read(const struct root *root, const char *path, struct contents *contents,
                          fatinspect_error **error)
{
    if (tree_of(root))
        return read_stored(fatinspect_root_stored(root, path), contents, error);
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

static bool list_tree(const struct file_tree *tree, const char *path, struct folder *folder,
                      fatinspect_error **error)
{
    const struct tree_node *node = fatinspect_file_tree_find(tree, *path ? path : "/", true);
    *folder = (struct folder){.failure = !node ? errno : S_ISDIR(node->file->mode) ? 0 : ENOTDIR};
    for (const struct tree_node *child = node ? node->children : NULL; child; child = child->next) {
        if (!child->file)
            continue;
        struct folder_entry entry = {child->name, (unsigned char)IFTODT(child->file->mode)};
        if (!PUSH(folder->entries, entry, error))
            return false;
    }
    SORT(folder->entries, fatinspect_compare_strings);
    return true;
}

bool fatinspect_root_list(const struct root *root, const char *path, struct folder *folder,
                          fatinspect_error **error)
{
    if (tree_of(root))
        return list_tree(root->tree, path, folder, error);
    DIR *stream = opendir(fatinspect_root_shown(root, *path ? path : "/").s);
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

struct label fatinspect_inode_key(const struct stat *status)
{
    struct label key;
    snprintf(key.s, sizeof key.s, "%" PRIx64 " %" PRIx64, (uint64_t)status->st_dev,
             (uint64_t)status->st_ino);
    return key;
}
