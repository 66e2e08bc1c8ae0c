/* Arranges the files of a scan as a tree: files on the disk, and members of wheels and archives. */
#pragma once

#include "core/base/map.h"
#include "package/scan.h"
#include "rewrite/result.h"
#include "rewrite/selection.h"

struct item {
    fatinspect_slimmed *result;
    struct item *parent;         /* NULL for the top */
    const char *member;          /* its name in the package that holds it, or NULL */
    const fatinspect_file *file; /* NULL for a package */
    struct selection selection;
    ARRAY(struct item *) members;
    bool is_reported; /* it has GPU code or an error, and is a part of the result above it */
};

/* All zero is empty. */
struct item_tree {
    struct item top; /* its members are the files on the disk */
    ARRAY(struct item *) all;
    struct map packages; /* by path */
    struct arena arena;
};

/* Builds the tree below `top.result`, and selects the images of each binary. */
bool fatinspect_items_gather(struct rewrite_job *job, const fatinspect_scan *scan,
                             struct item_tree *tree, fatinspect_error **error);
void fatinspect_items_release(struct item_tree *tree);

/*
 * Rewrites a binary, and fills in its result. `bytes` is set only if it changes. Fails only for a
 * cause that ends the whole run.
 */
bool fatinspect_item_rewrite(struct workshop *shop, struct item *item, struct patchwork *bytes,
                             fatinspect_error **error);
/* Opens the new form of a file on the disk, and proves each binary in it that has changed. */
bool fatinspect_item_prove(const struct rewrite_job *job, const struct item *item, int fd,
                           fatinspect_error **error);

/* As fatinspect_item_rewrite(), but that it also fails if the archive as a whole must stay. */
bool fatinspect_rewrite_archive(struct workshop *shop, struct item *item,
                                const struct source *archive, struct patchwork *bytes,
                                fatinspect_error **error);
/* The same for a wheel. */
bool fatinspect_rewrite_wheel(struct workshop *shop, struct item *item, const struct source *wheel,
                              struct patchwork *bytes, fatinspect_error **error);
