/* The properties and the kernels of a decoded cubin or PTX image. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/base/bytes.h"
#include "core/target/arch.h"

enum {
    PROPERTY_COUNT = FATINSPECT_KERNEL_NEEDS_CLUSTER + 1
};

enum body {
    BODY_REAL,
    BODY_INERT, /* it writes nothing that another thread or the host could read */
    BODY_TRAPS, /* the same, and every launch of it ends in a trap */
    BODY_SMALL  /* small enough to be inert, in an encoding that we do not read */
};

struct parameter {
    uint32_t offset, size;
};

struct fatinspect_kernel {
    const char *name, *demangled, *family;
    const char *unresolved;
    int64_t properties[PROPERTY_COUNT];
    struct parameter *parameters;
    size_t parameter_count;
    uint64_t image_bytes;      /* all that it takes up in the image: code, tables and copies */
    struct bytes instructions; /* in the decoded image, so valid only as long as that is */
    uint32_t barriers;
    uint32_t code_hash; /* of its instructions, if the catalog that holds it was asked for that */
    enum body body;
    bool has_open_stack; /* see image/stack.h; only if its catalog was asked for that */
    bool is_straight;    /* an inert body of which every thread runs every instruction */
    /* These are set by the catalog that holds it. */
    const fatinspect_image *image;
    const fatinspect_catalog *catalog;
    bool is_stub;
    bool is_unregistered; /* a chosen image lacks it, and the host code never names it */
};

enum debug_info {
    NO_DEBUG_INFO,
    LINE_INFO,      /* nvcc -lineinfo */
    FULL_DEBUG_INFO /* nvcc -G */
};

/* All zero is empty. */
struct code {
    struct target target;
    struct bytes cubin;  /* the decoded image, so valid only as long as that is; empty for PTX */
    struct bytes compat; /* its section .nv.compat, likewise */
    unsigned ptx_version, toolkit;
    unsigned source_arch; /* of the PTX that a cubin was compiled from; 0 if it does not say */
    enum debug_info debug_info;
    uint64_t debug_bytes; /* that it takes up */
    bool relocatable;
    bool is_32_bit;      /* PTX with .address_size 32 */
    bool has_unresolved; /* anything in it needs a symbol that it lacks */
    /* It is relocatable, and has data that only a linker gives an address. */
    bool has_unplaced_data;
    ARRAY(fatinspect_kernel) kernels; /* by name, once the parser has returned */
    struct arena arena;
};

/* What a cubin that was built with -rdc still needs from a linker. */
enum link_need {
    NEEDS_NO_LINK,
    MAY_NEED_LINK, /* the driver refuses some such kernels, unless the program links them first */
    LACKS_SYMBOLS  /* each kernel reaches a symbol that the cubin does not define */
};

static inline enum link_need link_need_of(const struct code *code)
{
    bool all_unresolved = true;
    FOR_EACH (kernel, code->kernels)
        all_unresolved &= kernel->unresolved != NULL;
    if (!code->kernels.count || !(code->has_unplaced_data || code->has_unresolved))
        return NEEDS_NO_LINK;
    return all_unresolved ? LACKS_SYMBOLS : MAY_NEED_LINK;
}

/* Appends a kernel with no known property, valid until the next is added. NULL on failure. */
fatinspect_kernel *fatinspect_code_add_kernel(struct code *code, struct bytes name,
                                              const fatinspect_options *limits,
                                              fatinspect_error **error);
void fatinspect_code_sort(struct code *code);
fatinspect_kernel *fatinspect_code_find(const struct code *code, const char *name);
void fatinspect_code_release(struct code *code);

/* Sets three properties from `first` on. */
void fatinspect_kernel_set_shape(fatinspect_kernel *kernel, fatinspect_property first,
                                 const uint32_t shape[3]);
/* The product of three sides, held within a property's range. */
int64_t fatinspect_shape_volume(const uint32_t shape[3]);
/* The same for the block or cluster that a kernel requires, by its first side; 0 if it has none. */
int64_t fatinspect_required_volume(const fatinspect_kernel *kernel, fatinspect_property first);
/* Whether there may be a GPU that cannot give a block, or else a cluster, of this shape. */
bool fatinspect_shape_is_demanding(const uint32_t shape[3], bool is_cluster);
bool fatinspect_kernel_is_demanding(const fatinspect_kernel *kernel);
