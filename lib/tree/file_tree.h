/* The folders, files and links of a container image, kept in memory as its layers are applied. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "tree/archive/libarchive.h"

struct fatinspect_layer {
    unsigned number; /* from 1 */
    const char *digest, *command;
};

/* A file, whatever its names are. */
struct stored_file {
    mode_t mode;
    uint32_t name_count;
    uint64_t size;
    const char *target;  /* of a symbolic link; else NULL */
    struct store *store; /* of a regular file */
    bool is_no_binary;   /* that is known, */
    bool is_plain_data;  /* and also that it is no package */
    int fd;              /* these two are the store's business */
    uint64_t offset;
};

/* What holds the bytes of files. Put one first in a larger struct to give `open` its state. */
struct store {
    /* The source lasts as long as the store. Any thread may call this. */
    bool (*open)(struct store *store, const struct stored_file *file, struct source *source,
                 fatinspect_error **error);
    const fatinspect_layer *layer; /* or NULL */
};

struct tree_node {
    const char *name;
    uint64_t id, parent_id;   /* a folder gets a new one when it goes, and so loses its children */
    struct stored_file *file; /* NULL if it is gone */
    struct tree_node *parent, *children, *next;
    uint16_t path_length;
    uint16_t written_in, cleared_in; /* the number of the last layer that did so */
};

/* A regular file that lost a name to a later layer. */
struct removal {
    const struct tree_node *node;
    struct stored_file *file;
    const fatinspect_layer *by;
};

/* Start it with fatinspect_file_tree_start(). It must not move. */
struct file_tree {
    struct tree_node top;
    struct stored_file folder; /* stands for each */
    void *by_name;             /* a tsearch() tree of all nodes */
    uint64_t last_id;
    const fatinspect_layer *layer; /* that is being applied, or NULL */
    ARRAY(struct removal) removals;
    struct unpacking *unpacking;
    struct arena arena;
};

void fatinspect_file_tree_start(struct file_tree *tree, struct unpacking *unpacking);
void fatinspect_file_tree_release(struct file_tree *tree);

/* Counts something that is kept for a member of `size` bytes against the limit on members. */
bool fatinspect_count_member(struct unpacking *unpacking, size_t size, fatinspect_error **error);
/* A member of a tar, as it waits to be added. */
struct tree_entry {
    const char *path;
    const char *linked_path;  /* of a hard link; else NULL */
    struct stored_file *file; /* unless it is one; it must last as long as the tree */
};

/* Puts the paths in `brief`, and the file in `lasting`. */
bool fatinspect_tree_entry_of(const struct member *member, struct store *store,
                              struct unpacking *unpacking, struct arena *brief,
                              struct arena *lasting, struct tree_entry *entry,
                              fatinspect_error **error);
/* Adds or replaces a path, with the folders that lead to it. In a layer, whiteouts take effect. */
bool fatinspect_file_tree_apply(struct file_tree *tree, const struct tree_entry *entry,
                                fatinspect_error **error);
/* Adds or replaces one name in a folder. */
struct tree_node *fatinspect_file_tree_put(struct file_tree *tree, struct tree_node *folder,
                                           const char *name, struct stored_file *file,
                                           fatinspect_error **error);

/* NULL, with errno set, if there is no such file. */
const struct tree_node *fatinspect_file_tree_find(const struct file_tree *tree, const char *path,
                                                  bool follow_last_link);
struct path fatinspect_tree_node_path(const struct tree_node *node);
