/*
 * Shows files as a program under another root folder sees them, as in a container. Paths within a
 * root are absolute. No path or link leads out of the root.
 */
#pragma once

#include "tree/file_tree.h"

struct root {
    const char *name; /* what a user puts before its paths: a folder, or such as "image.tar!" */
    const struct file_tree *tree; /* NULL if it is that folder */
};

#define OUR_ROOT ((const struct root *)NULL)

/* The path as a user can reach it. */
struct path fatinspect_root_shown(const struct root *root, const char *path);

/* Follows all links without leaving the root. Empty, with errno set, if there is no such file. */
struct path fatinspect_root_resolve(const struct root *root, const char *path);
/* Where one link leads, in a resolved folder. Empty if `path` is no link. */
struct path fatinspect_root_follow(const struct root *root, const char *path);
bool fatinspect_root_stat(const struct root *root, const char *path, struct stat *status);
bool fatinspect_root_has(const struct root *root, const char *folder, const char *name);

static inline bool is_environment(const struct root *root, const char *folder)
{
    return fatinspect_root_has(root, folder, "pyvenv.cfg") ||
           fatinspect_root_has(root, folder, "conda-meta");
}

/* A key for maps, which is the same for all names of a file. */
struct label fatinspect_inode_key(const struct stat *status);
/* Whether a folder holds the files of a container, so that no link may lead out of it. */
bool fatinspect_is_unpacked_container(const char *folder);

/* Does not follow a link at the end. Under a folder, the path before that must be resolved. */
bool fatinspect_root_lstat(const struct root *root, const char *path, struct stat *status);
/* NULL, with errno set, if there is no such file; and if the root is a folder. */
const struct stored_file *fatinspect_root_stored(const struct root *root, const char *path);

struct opened_file {
    struct source source;
    int fd; /* -1 if it needs none */
};

/* Opens a regular file. Close it whatever this returns. */
bool fatinspect_root_open(const struct root *root, const char *path, struct opened_file *opened,
                          fatinspect_error **error);
void fatinspect_opened_file_close(struct opened_file *opened);

/* Fills a buffer with the start of a regular file, and a NUL. On failure that is empty. */
bool fatinspect_root_start(const struct root *root, const char *path, void *buffer, size_t size,
                           struct bytes *start);
/* The same, and returns how many bytes it read. */
size_t fatinspect_root_peek(const struct root *root, const char *path, void *buffer, size_t size);

/*
 * What follows the first `key` in a file of any size, up to a NUL or a line's end. A `key` that a
 * NUL or a format such as "%s" follows does not count. Empty if there is none.
 */
struct label fatinspect_text_after(const struct root *root, const char *path, const char *key);
enum {
    LONGEST_KEY = 192
};
/* The same for the next `key` from `*offset` on, even if nothing follows. Moves `*offset` past it.
 */
bool fatinspect_next_text_after(const struct source *source, const char *key, uint64_t *offset,
                                struct label *found);

/* A file's bytes, with a NUL after them. Release them with free(contents.data). */
struct contents {
    char *data;
    size_t size;
    int failure; /* an errno value, if `data` is NULL */
};

/* Reads a regular file of up to 256 MiB. Fails only if memory runs out. */
bool fatinspect_root_read(const struct root *root, const char *path, struct contents *contents,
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
bool fatinspect_root_list(const struct root *root, const char *path, struct folder *folder,
                          fatinspect_error **error);
void fatinspect_folder_release(struct folder *folder);
