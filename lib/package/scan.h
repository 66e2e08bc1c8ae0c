/* A scan reads many inputs in parallel, and makes one list of their files. */
#pragma once

#include "package/grouping.h"
#include "package/unpack.h"
#include "tree/container/open.h"

/* A path, descriptor or buffer as the caller gave it. A folder has the size of all its files. */
struct input {
    const char *path;
    uint64_t size;
};

struct fatinspect_scan {
    fatinspect_options options;
    struct inclusion inclusion;
    struct listing listing;
    struct unpacked found;
    struct bundle_set bundles;
    ARRAY(struct input) inputs;
    ARRAY(int) descriptors;
    struct spool_set spools;
    struct opened_container examined; /* by the diagnosis that owns this scan */
};

/* Adds binaries of the examined container, by the paths that are shown for them. */
bool fatinspect_scan_add_contained(fatinspect_scan *scan, const char *const *paths, size_t count,
                                   fatinspect_error **error);
