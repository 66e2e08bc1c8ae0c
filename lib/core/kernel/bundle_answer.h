/*
 * Decides whether each file of a package works on a GPU. The files share the work on the package.
 */
#pragma once

#include "core/kernel/bundle.h"
#include "core/kernel/works.h"

struct judged_file {
    const fatinspect_file *file; /* NULL if it has no answer */
    const fatinspect_device *device;
    struct fitness facts;
    fatinspect_error *cause; /* what went wrong with it, or NULL; the caller frees it */
};

/* Fills in a zeroed entry for each file of the bundle. */
bool fatinspect_bundle_judge(fatinspect_bundle *bundle, const fatinspect_device *device,
                             unsigned flags, struct judged_file *judged, fatinspect_error **error);
