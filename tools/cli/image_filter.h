/* Which images a command line asks for. */
#pragma once

#include "common/file_result.h"

/* The words of --arch, --kind, --fatbin and --image. */
struct image_filter {
    char **archs, **kinds, **fatbins, **images;
};

/* Exits on a word that is not understood. */
struct image_filter image_filter_from(const struct args *args);
void image_filter_release(struct image_filter *filter);
/* Whether an image passes the filter and, if there are GPUs, is chosen for one. */
bool image_is_wanted(const struct image_filter *filter, const struct file_result *result,
                     const fatinspect_image *image);
