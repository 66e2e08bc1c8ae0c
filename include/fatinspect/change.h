/* Changes: how the kernels that are in both releases of a diff differ. Since 1.1. */
#ifndef FATINSPECT_CHANGE_H
#define FATINSPECT_CHANGE_H

#include "report.h"

FATINSPECT_BEGIN_C

/** A kernel whose machine code changed, for the GPUs that load the kernel from one target. */
typedef struct fatinspect_change fatinspect_change;

/** The numbers that a change compares. Sizes are in bytes. */
typedef enum fatinspect_figure {
    FATINSPECT_FIGURE_CODE_SIZE = 0,
    FATINSPECT_FIGURE_REGISTERS = 1,
    /** The stack and the local memory together. It is -1 if the stack has no known limit. */
    FATINSPECT_FIGURE_STACK = 2,
    /** Static shared memory, without the bytes that the system reserves. */
    FATINSPECT_FIGURE_SHARED = 3,
    FATINSPECT_FIGURE_MAX_THREADS = 4, /**< See fatinspect_kernel_max_threads(). */
    FATINSPECT_FIGURE_BLOCKS_PER_SM = 5
} fatinspect_figure;

/**
 * Gets the stable name of a figure, such as "registers". Returns NULL after the last figure. The
 * string is static. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_figure_name(fatinspect_figure figure);

/**
 * Gets one change that a diff found. The changes are grouped by file, and then by kernel. Returns
 * NULL if `index` is past the end. The result lives as long as `report`. Since 1.1.
 */
FATINSPECT_API const fatinspect_change *fatinspect_report_change(const fatinspect_report *report,
                                                                 size_t index);
/**
 * Gets the stored bytes of all GPU code in each release. Returns false if the report is not from a
 * diff. Since 1.1.
 */
FATINSPECT_API bool fatinspect_report_code_sizes(const fatinspect_report *report, uint64_t *before,
                                                 uint64_t *after);

/**
 * Gets the file of the new release that contains the kernel. The result lives as long as `change`.
 * Since 1.1.
 */
FATINSPECT_API const fatinspect_file *fatinspect_change_file(const fatinspect_change *change);
/** Gets the kernel's mangled name. The result lives as long as `change`. Since 1.1. */
FATINSPECT_API const char *fatinspect_change_kernel(const fatinspect_change *change);
/**
 * Gets the kernel's name as it is written in C++, without "void". The result lives as long as
 * `change`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_change_demangled(const fatinspect_change *change);
/**
 * Gets the kernel's source file, or NULL. See fatinspect_fatbin_source(). The result lives as long
 * as `change`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_change_source(const fatinspect_change *change);
/**
 * Gets the target of the kernel's code in the old release, such as "sm_80". The result lives as
 * long as `change`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_change_old_target(const fatinspect_change *change);
/**
 * Gets the target of the kernel's code in the new release. It differs from the old target if a GPU
 * now loads another image. The result lives as long as `change`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_change_new_target(const fatinspect_change *change);
/**
 * Gets a figure of the kernel in the old release, or -1. All figures can be the same in both
 * releases, although the instructions differ. Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_change_old(const fatinspect_change *change,
                                             fatinspect_figure figure);
/** Gets a figure of the kernel in the new release, or -1. Since 1.1. */
FATINSPECT_API int64_t fatinspect_change_new(const fatinspect_change *change,
                                             fatinspect_figure figure);

FATINSPECT_END_C

#endif
