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

/* ---- evidence.c ---- */

/*
 * Keeps the images that are the evidence. That is for a `.fatbin` file, which has no mark, and for
 * an object, whose mark will not fit the linked file.
 */
bool fatinspect_keep_witnesses(const struct slim_job *job, const fatinspect_file *file,
                               struct selection *selection, fatinspect_error **error);
/* Gives the mark a list for each fatbin that loses images. Call it once the selection is final. */
bool fatinspect_list_removed(const struct slim_job *job, const fatinspect_file *file,
                             struct selection *selection, struct arena *arena,
                             fatinspect_error **error);
