/* The layers of a container image. All of this is since 1.1. */
#ifndef FATINSPECT_LAYER_H
#define FATINSPECT_LAYER_H

#include "scan.h"

FATINSPECT_BEGIN_C

/**
 * A scan reads an image as it runs, with its layers merged, and gives its files such paths as
 * "image.tar!/usr/lib/libfoo.so". A layer lives as long as the scan. Since 1.1.
 */
typedef struct fatinspect_layer fatinspect_layer;

/** The layer that brought a file, or the package that it is in; else NULL. Since 1.1. */
FATINSPECT_API const fatinspect_layer *fatinspect_file_layer(const fatinspect_file *file);
/** Its place in the image, from 1 for the lowest. Since 1.1. */
FATINSPECT_API unsigned fatinspect_layer_number(const fatinspect_layer *layer);
/** Such as "sha256:9f86...": as the manifest lists it, or else of its tar. Since 1.1. */
FATINSPECT_API const char *fatinspect_layer_digest(const fatinspect_layer *layer);
/** The instruction that made it, without the values of build arguments; or NULL. Since 1.1. */
FATINSPECT_API const char *fatinspect_layer_command(const fatinspect_layer *layer);

/**
 * Under FATINSPECT_READ_HIDDEN: a file with GPU code that is downloaded with an image, but that no
 * container sees. These are not among the files of the scan. Since 1.1.
 */
FATINSPECT_API const fatinspect_file *fatinspect_scan_hidden_file(const fatinspect_scan *scan,
                                                                  size_t index);
/** The layer that deletes or replaces such a file; NULL for any other. Since 1.1. */
FATINSPECT_API const fatinspect_layer *fatinspect_file_hidden_by(const fatinspect_file *file);

FATINSPECT_END_C

#endif
