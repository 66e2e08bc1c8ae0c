/* Finds the package records of pip and conda that list the files that may change. */
#pragma once

#include "rewrite/digests.h"
#include "rewrite/tree.h"

struct package_record {
    const char *path;
    uint64_t size;
    __typeof__(&fatinspect_python_record_update) update;
};

/* A record that lists a file. */
struct mention {
    const struct package_record *record;
    const char *name; /* of the file, as it stands there */
    struct mention *next;
};

/* Sets the `mentions` of each name with an item, by the records in the tree and maybe above it. */
bool fatinspect_find_mentions(struct tree *tree, bool also_above, fatinspect_error **error);
