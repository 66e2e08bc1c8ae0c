/* Resources: what each function of a cubin uses, as in `cuobjdump -res-usage`. Since 1.1. */
#ifndef FATINSPECT_RESOURCES_H
#define FATINSPECT_RESOURCES_H

#include "fatbin.h"

FATINSPECT_BEGIN_C

/**
 * The resources of a kernel, of a device function, or of the whole cubin. Sizes are in bytes.
 * Since 1.1.
 */
typedef struct fatinspect_resources {
    const char *function; /**< The mangled name, or NULL for the whole cubin. */
    uint64_t registers;   /**< From sm_90 on, this is 0 for a device function. */
    uint64_t shared, local, global;
    int64_t stack; /**< The size that the cubin states, or -1 if it states no limit. */
    uint64_t textures, surfaces, samplers;
    size_t bank_count; /**< The number of constant memory banks. */
    const unsigned *bank_numbers;
    const uint64_t *bank_sizes;
} fatinspect_resources;

/** Receives resources. They are valid only during the call. Return false to stop. Since 1.1. */
typedef bool (*fatinspect_resources_fn)(const fatinspect_resources *resources, void *data);

/**
 * Decodes a cubin. Calls `receive` first for the whole cubin, and then for each function. Returns
 * false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_image_walk_resources(const fatinspect_image *image,
                                                    fatinspect_resources_fn receive, void *data,
                                                    fatinspect_error **error);

FATINSPECT_END_C

#endif
