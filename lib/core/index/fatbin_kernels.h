/*
 * Lists and compares the kernels in the images of a fatbin. Only the front of each cubin is read.
 */
#pragma once

#include "core/index/decode.h"

/* How the kernels of a fatbin's cubin and PTX images compare. */
struct comparison {
    bool all_alike;
    bool complete; /* no image was damaged, and there were at most MOST_SIBLINGS */
    bool any_relocatable;
    bool has_demanding_ptx;    /* see fatinspect_kernel_is_demanding() */
    uint64_t repeated_ptx;     /* a bit for each image that was not read; see below */
    uint64_t with_all_kernels; /* a bit for each image that is known to lack none */
};

/*
 * PTX has no front, and is large. A cubin that was compiled from it has the same kernels, so PTX
 * above this size is not read where its fatbin has such a cubin.
 */
enum {
    LARGEST_PTX_READ_TWICE = 128 * 1024
};

/* These fail only where the system does, or at a limit. The file remembers what they found. */
bool fatinspect_fatbin_compare(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                               struct comparison *comparison, fatinspect_error **error);
/* Whether any of its kernels is; see fatinspect_kernel_is_demanding(). */
bool fatinspect_image_may_be_demanding(const fatinspect_image *image, struct comparison comparison,
                                       struct decoder *decoder, bool *may_be,
                                       fatinspect_error **error);
/* Code that cannot be read counts as kernels. */
bool fatinspect_fatbin_has_kernels(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   bool *has_kernels, fatinspect_error **error);
/* Fills an empty `code` with each kernel of any image, removed ones too, by name and family alone.
 */
bool fatinspect_fatbin_name_kernels(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                    struct code *code, fatinspect_error **error);
bool fatinspect_fatbin_is_relocatable(const fatinspect_fatbin *fatbin, bool *relocatable,
                                      fatinspect_error **error);

static inline size_t compared_count(const fatinspect_fatbin *fatbin)
{
    return MIN(fatbin->image_count, (size_t)MOST_SIBLINGS);
}

/* Whether the image with this index may have kernels that the others lack. */
static inline bool is_compared(const fatinspect_fatbin *fatbin, struct comparison comparison,
                               size_t index)
{
    return fatinspect_image_is_readable(&fatbin->images[index]) &&
           !(comparison.repeated_ptx >> index & 1);
}
