/* Include and exclude patterns. */
#pragma once

#include "fatinspect.h"

static inline bool has_patterns(const char *const *patterns)
{
    return patterns && *patterns;
}

/* Whether one of them matches a run of components of `path`. */
bool fatinspect_path_matches(const char *const *patterns, const char *path);
/*
 * Whether an exclude pattern does. The first `above` bytes are the folders above what the caller
 * named: they can be the start of a match, but never make one by themselves.
 */
bool fatinspect_path_is_excluded(const fatinspect_options *options, const char *path, size_t above);
