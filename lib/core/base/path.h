/* File paths that are passed by value, and lists of paths. */
#pragma once

#include "core/base/error.h"

#include <limits.h>

/* A path returned by value. An empty one names no file. */
struct path {
    char s[PATH_MAX];
};

/* Empty if it would be too long. */
PRINTF_LIKE(1, 2) struct path fatinspect_path(const char *format, ...);
/* All before the last slash, so "" for "/usr". */
struct path fatinspect_path_folder(const char *path);
/*
 * A member's name without ".", ".." and slashes that are doubled or at an end. "" is the top.
 * `path` must be shorter than PATH_MAX.
 */
struct path fatinspect_path_clean(const char *path);
/* Takes the next item off a list such as PATH. `*list` is NULL after the last. */
bool fatinspect_path_next(const char **list, const char *separators, struct path *item);
