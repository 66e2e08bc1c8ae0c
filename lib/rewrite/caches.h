/*
 * Recognises cache folders. An installer fills new environments from its cache, so files in a cache
 * must not be changed.
 */
#pragma once

#include <stdbool.h>

struct cache_kind {
    const char *what;       /* such as "the package cache of conda" */
    bool is_installers;     /* as opposed to a cache of some unknown program */
    const char *path_end;   /* how the folder's path ends, or NULL */
    const char *entries[2]; /* what the folder has; the rest are NULL */
};

/* The cache that a folder is, or is inside; or NULL. `around` is the result for its parent. */
const struct cache_kind *fatinspect_cache_at(const char *folder, const struct cache_kind *around);
/* The installer's cache that a resolved path is, or is inside; or NULL. */
const struct cache_kind *fatinspect_installers_cache_around(const char *path);
