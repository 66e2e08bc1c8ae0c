/* Collects the binaries in a container image, which is walked like a folder. */
#pragma once

#include "package/visit.h"

/* Reads one file of a container. It gets no source for one that is known to be plain data. */
typedef bool (*take_file_fn)(struct visit visit, const struct source *source,
                             fatinspect_error **error);

/* For a SquashFS, a SIF, or a tar that holds an image. */
bool fatinspect_take_container(struct visit visit, const struct source *source,
                               enum content content, take_file_fn take, fatinspect_error **error);
/* For the image whose parts are in `folder` of `parts`. */
bool fatinspect_take_image(struct visit visit, const struct root *parts, const char *folder,
                           take_file_fn take, fatinspect_error **error);
