/* Finding the paths that a shell pattern matches, where `**` stands for any number of folders. */
#pragma once

#include "core/base/error.h"

typedef bool (*match_fn)(const char *path, void *data, fatinspect_error **error);

/*
 * `folder` is empty or ends with a slash, and holds no wildcards. A folder that cannot be read is
 * given as a match, so that whoever opens the matches reports it.
 */
bool fatinspect_expand_wildcards(const char *folder, const char *pattern, match_fn receive,
                                 void *data, fatinspect_error **error);
