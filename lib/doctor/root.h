/*
 * Files as a program under another root sees them, such as that of a container. `root` is the
 * folder that stands for "/", or "" for our own. Paths within it are absolute.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"
#include "io/source.h"

#include <limits.h>

/* A path returned by value. An empty one names no file. */
struct path {
    char s[PATH_MAX];
};

/* Empty if it would be too long. */
PRINTF_LIKE(1, 2) struct path fatinspect_path(const char *format, ...);
/* All before the last slash, so "" for "/usr". */
struct path fatinspect_path_folder(const char *path);
/* Takes the next item off a list such as PATH. `*list` is NULL after the last. */
bool fatinspect_path_next(const char **list, const char *separators, struct path *item);

/* Follows all links without leaving the root. Empty, with errno set, if there is no such file. */
struct path fatinspect_root_resolve(const char *root, const char *path);
/* Where one link leads, in a resolved folder. Empty if `path` is no link. */
struct path fatinspect_root_follow(const char *root, const char *path);
bool fatinspect_root_stat(const char *root, const char *path, struct stat *status);
bool fatinspect_root_has(const char *root, const char *folder, const char *name);

/* Reads the first `size` bytes of a regular file, or fewer. Returns how many. */
size_t fatinspect_root_peek(const char *root, const char *path, void *buffer, size_t size);

/*
 * What follows the first `key` in a file of any size, up to a NUL or a line's end. A `key` that a
 * NUL or a format such as "%s" follows does not count. Empty if there is none.
 */
struct label fatinspect_text_after(const char *root, const char *path, const char *key);

/* A file's bytes, with a NUL after them. Release them with free(contents.data). */
struct contents {
    char *data;
    size_t size;
    int failure; /* an errno value, if `data` is NULL */
};

/* Reads a regular file of up to 256 MiB. Fails only if memory runs out. */
bool fatinspect_root_read(const char *root, const char *path, struct contents *contents,
                          fatinspect_error **error);
/* Cuts the next line off a text. NULL after the last. */
char *fatinspect_next_line(char **rest);

struct folder_entry {
    const char *name;
    unsigned char type; /* DT_DIR, DT_REG, DT_LNK or another */
};

/* Release it with fatinspect_folder_release(). */
struct folder {
    ARRAY(struct folder_entry) entries; /* by name */
    struct arena names;
    int failure; /* an errno value */
};

/* Lists a resolved path. Fails only if memory runs out. */
bool fatinspect_root_list(const char *root, const char *path, struct folder *folder,
                          fatinspect_error **error);
void fatinspect_folder_release(struct folder *folder);
