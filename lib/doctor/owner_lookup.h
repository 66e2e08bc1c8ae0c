/* The installed packages that own some files, outside a diagnosis. */
#pragma once

#include "core/base/arena.h"

struct file_owner {
    const char *path; /* absolute */
    /* These are set, or NULL: "cupy-cuda12x 13.0", and "cupy" as advice names it. */
    const char *package, *product;
};

bool fatinspect_look_up_owners(struct file_owner *files, size_t count,
                               const fatinspect_options *options, struct arena *arena,
                               fatinspect_error **error);
