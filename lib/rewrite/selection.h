/* Which images of a file stay. */
#pragma once

#include "rewrite/job.h"

struct selection {
    bool *keeps;             /* by image of the file */
    struct slim_mark mark;   /* it has rows only if an image goes */
    const char *faulty_gpus; /* those on which the file had a fault already; or NULL */
    bool keeps_witnesses;    /* fatinspect_keep_witnesses() has kept more */
    bool keeps_links;        /* fatinspect_keep_device_links() has kept more */
};

/* It may read every file of the same package, so call it before any of those is replaced. */
bool fatinspect_select_images(const struct slim_job *job, const fatinspect_file *file,
                              struct selection *selection, struct arena *arena,
                              fatinspect_error **error);
/* Keeps all separately compiled code. */
void fatinspect_keep_device_links(const fatinspect_file *file, struct selection *selection);
