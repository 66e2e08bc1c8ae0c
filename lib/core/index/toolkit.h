/*
 * Finds the CUDA toolkit that built each image. The entry header gives a lower bound, and the front
 * of a cubin gives the exact version.
 */
#pragma once

#include "core/index/decode.h"

/* At least this toolkit built the image, or 0. It is exact for a cubin that has been read. */
unsigned fatinspect_image_toolkit(const fatinspect_image *image);
/* Whether reading the image could tell more of its toolkit than is known. */
bool fatinspect_toolkit_is_unread(const fatinspect_image *image);

/* A damaged cubin counts as read. */
bool fatinspect_toolkit_read(const fatinspect_image *image, struct decoder *decoder,
                             fatinspect_error **error);
/* The same for many images of one file, side by side. */
bool fatinspect_toolkits_read(const fatinspect_image *const *images, size_t count,
                              fatinspect_error **error);
/* Remembers what decoding the image has shown. */
void fatinspect_toolkit_note(const fatinspect_image *image, unsigned toolkit);
