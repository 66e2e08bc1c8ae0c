/* The names on the disk that the input has, and copies of them. Links are not followed. */
#pragma once

#include "slim/item.h"

/* A package's record that lists a file. */
struct mention {
    const char *record; /* its path */
    const char *name;   /* of the file, as it stands there */
    struct mention *next;
};

struct name_on_disk {
    const char *path; /* with no links in it */
    struct stat status;
    struct item *item; /* NULL unless it is a file that may be slimmed */
    struct mention *mentions;
};

/* All zero is empty. */
struct tree {
    ARRAY(struct name_on_disk)
    names; /* the root comes first, and each folder before its contents */
    struct arena arena;
};

bool fatinspect_tree_list(const char *root, struct tree *tree, fatinspect_error **error);
void fatinspect_tree_release(struct tree *tree);

/* Sets the `mentions` of each name with an item, by the records in the tree and, on request, above.
 */
bool fatinspect_find_mentions(struct tree *tree, bool also_above, fatinspect_error **error);

/* A key for maps, which is the same for all hard links of a file. */
struct label fatinspect_inode_key(const struct stat *status);

/* These name `to` in their errors. */
bool fatinspect_copy_bytes(struct slim_job *job, const struct source *from, int fd, const char *to,
                           fatinspect_error **error);
/* Gives the open file `to` the mode of `from`, and as far as is allowed its owner and attributes.
 */
bool fatinspect_copy_attributes(const struct name_on_disk *from, int fd, const char *to,
                                fatinspect_error **error);
/* Copies a link or a special file, or makes a folder that only we can use until it is filled. */
bool fatinspect_copy_name(const struct name_on_disk *from, const char *to,
                          fatinspect_error **error);

static inline bool cannot_write(const char *path, int failure, fatinspect_error **error)
{
    fatinspect_error_set_errno(error, FATINSPECT_UNWRITABLE, failure, "cannot write %s", path);
    return false;
}
