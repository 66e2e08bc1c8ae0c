/* Which images of a file stay. */
#pragma once

#include "slim/job.h"

struct selection {
    bool *keeps;           /* by image of the file */
    struct slim_mark mark; /* it has rows only if an image goes */
    const char *warning;   /* about a GPU on which the file did not run before either; or NULL */
};

/* It may read every file of the same package, so call it before any of those is replaced. */
bool fatinspect_select_images(const struct slim_job *job, const fatinspect_file *file,
                              struct selection *selection, struct arena *arena,
                              fatinspect_error **error);
/* Keeps all separately compiled code. Returns whether that changes anything. */
bool fatinspect_keep_device_links(const fatinspect_file *file, struct selection *selection);
