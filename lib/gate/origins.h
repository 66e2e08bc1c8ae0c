/*
 * Finds the origin of a file: the package that contains it, or else the folder that was scanned.
 * The origin distinguishes files that have the same name.
 */
#pragma once

#include "core/index/file.h"
#include "gate/pairing.h"

/* The distinct origins of some files. All zero is empty; free(paths.items) releases it. */
struct origins {
    ARRAY(const char *) paths; /* in order. A package's ends in "!"; a folder's in "/", or is "". */
};

/* Of the files that have GPU code or an error. The paths live in the arena. */
bool fatinspect_origins_of(const fatinspect_scan *scan, struct arena *arena,
                           struct origins *origins, fatinspect_error **error);
/* The index of a file's origin; their count if it is none of them. */
size_t fatinspect_origin_index(const struct origins *origins, const fatinspect_file *file);
/* The length of the folder path that all origins share. */
size_t fatinspect_origins_common_length(const struct origins *origins);
/* Pairs each origin with the same one, or else with another version of it. */
bool fatinspect_origins_pair(const struct origins sides[2], struct pairing *pairing,
                             struct arena *arena, fatinspect_error **error);
/* Writes what all versions of an origin share, whatever Python they are for. */
void fatinspect_origin_family(const char *origin, struct text *text);

static inline bool is_package_origin(const char *origin)
{
    return ends_with(origin, "!");
}
