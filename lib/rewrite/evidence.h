/*
 * Stubs and missing kernels are found by comparing the images of a fatbin. These functions keep
 * that evidence, so that slimming hides no fault.
 */
#pragma once

#include "rewrite/selection.h"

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
