/* Layers of a container image. Since 1.1. */
#ifndef FATINSPECT_LAYER_H
#define FATINSPECT_LAYER_H

#include "scan.h"

FATINSPECT_BEGIN_C

/**
 * One layer of a container image. It lives as long as its scan. A scan merges the layers, so it
 * sees the same files as a running container. The files have paths such as
 * "image.tar!/usr/lib/libfoo.so". Since 1.1.
 */
typedef struct fatinspect_layer fatinspect_layer;

/**
 * Gets the layer that added the file, or that added the package which contains the file. Returns
 * NULL if the file is not from a container image. The result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const fatinspect_layer *fatinspect_file_layer(const fatinspect_file *file);
/** Gets the position of the layer in the container image. The lowest layer is 1. Since 1.1. */
FATINSPECT_API unsigned fatinspect_layer_number(const fatinspect_layer *layer);
/**
 * Gets the digest, such as "sha256:9f86...". It comes from the manifest, or otherwise from the
 * layer's tar file. The result lives as long as `layer`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_layer_digest(const fatinspect_layer *layer);
/**
 * Gets the instruction that made the layer, without the values of build arguments, or NULL. The
 * result lives as long as `layer`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_layer_command(const fatinspect_layer *layer);

/**
 * Gets one hidden file with GPU code. A hidden file is downloaded with a container image, but a
 * later layer deletes or replaces it. This needs FATINSPECT_READ_HIDDEN. fatinspect_scan_file()
 * does not list hidden files.
 *
 * Returns NULL if `index` is past the end. The result lives as long as `scan`. Since 1.1.
 */
FATINSPECT_API const fatinspect_file *fatinspect_scan_hidden_file(const fatinspect_scan *scan,
                                                                  size_t index);
/**
 * Gets the layer that deletes or replaces a hidden file. Returns NULL for other files. The result
 * lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const fatinspect_layer *fatinspect_file_hidden_by(const fatinspect_file *file);

FATINSPECT_END_C

#endif
