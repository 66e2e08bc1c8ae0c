/* What each function of a cubin uses, as `cuobjdump -res-usage` lists it. Since 1.1. */
#ifndef FATINSPECT_RESOURCES_H
#define FATINSPECT_RESOURCES_H

#include "fatbin.h"

FATINSPECT_BEGIN_C

/** A kernel or a device function, or what they all share. Sizes are in bytes. Since 1.1. */
typedef struct fatinspect_resources {
    const char *function; /**< Its mangled name; NULL for what the whole cubin has. */
    uint64_t registers;   /**< 0 for a device function from sm_90 on. */
    uint64_t shared, local, global;
    int64_t stack; /**< As the cubin states it; -1 if it states no bound. */
    uint64_t textures, surfaces, samplers;
    size_t bank_count; /**< Of constant memory. */
    const unsigned *bank_numbers;
    const uint64_t *bank_sizes;
} fatinspect_resources;

/** Receives resources that are valid during the call. Return false to stop. Since 1.1. */
typedef bool (*fatinspect_resources_fn)(const fatinspect_resources *resources, void *data);

/** Decodes a cubin, and hands over first what it has in common, then each function. Since 1.1. */
FATINSPECT_API bool fatinspect_image_walk_resources(const fatinspect_image *image,
                                                    fatinspect_resources_fn receive, void *data,
                                                    fatinspect_error **error);

FATINSPECT_END_C

#endif
