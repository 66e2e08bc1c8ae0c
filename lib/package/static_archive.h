/* The members of a static archive (libfoo.a, foo.lib). */
#pragma once

#include "core/io/source.h"

/* Returns false, with an error, to end the walk. */
typedef bool (*archive_member_fn)(const char *name, const struct source *contents, void *data,
                                  fatinspect_error **error);

/* Hands over each member other than the archive's own tables. Fails if the archive is cut short. */
bool fatinspect_static_archive_walk(const struct source *source, const fatinspect_options *limits,
                                    archive_member_fn receive, void *data,
                                    fatinspect_error **error);
