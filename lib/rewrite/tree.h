/* Lists all files, folders and links in the input. Links are not followed. */
#pragma once

#include "rewrite/caches.h"
#include "rewrite/item.h"
#include "tree/root.h"

struct name_on_disk {
    const char *path; /* with no links in it */
    struct stat status;
    const struct cache_kind *cache; /* below the root, that it is or is inside; or NULL */
    const char *cache_path;         /* the top folder of that cache */
    struct item *item;              /* NULL unless it is a file that may be slimmed */
    struct mention *mentions;       /* see records.h */
    /* The hard links of a file make two chains: the names with an item, and those without. */
    struct name_on_disk *next_link;
    bool is_later_link;
};

/* All zero is empty. */
struct tree {
    ARRAY(struct name_on_disk) names; /* the root is first, and each folder before its contents */
    struct arena arena;
};

/* Leaves out drafts, and if it may `tidy`, deletes those that a killed run left. */
bool fatinspect_tree_list(const char *root, bool tidy, struct tree *tree, fatinspect_error **error);
/* Sets `next_link` and `is_later_link`, once each name has its item. */
bool fatinspect_tree_chain_links(struct tree *tree, fatinspect_error **error);
void fatinspect_tree_release(struct tree *tree);
