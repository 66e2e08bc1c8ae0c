/* Storing images with zstd. */
#pragma once

#include "rewrite/job.h"

/*
 * Compresses the images that stay, and that gain by it, into the workshop's spool. `packed` is by
 * image, and gets their places there. For an estimate it gets only sizes, and NO_OFFSET.
 */
bool fatinspect_compress_images(struct workshop *shop, const fatinspect_file *file,
                                const bool *keeps, bool is_estimate, struct extent *packed,
                                fatinspect_error **error);
