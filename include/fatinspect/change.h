/* How the kernels that two releases share have changed. All of this is since 1.1. */
#ifndef FATINSPECT_CHANGE_H
#define FATINSPECT_CHANGE_H

#include "report.h"

FATINSPECT_BEGIN_C

/** A kernel whose machine code differs, for the GPUs that load it from one target. */
typedef struct fatinspect_change fatinspect_change;

/** Sizes are in bytes. */
typedef enum fatinspect_figure {
    FATINSPECT_FIGURE_CODE_SIZE = 0,
    FATINSPECT_FIGURE_REGISTERS = 1,
    FATINSPECT_FIGURE_STACK = 2,       /**< With local memory; -1 if it has no bound. */
    FATINSPECT_FIGURE_SHARED = 3,      /**< Without the bytes that the system reserves. */
    FATINSPECT_FIGURE_MAX_THREADS = 4, /**< See fatinspect_kernel_max_threads(). */
    FATINSPECT_FIGURE_BLOCKS_PER_SM = 5
} fatinspect_figure;

/** A stable name, such as "registers"; NULL past the last. */
FATINSPECT_API const char *fatinspect_figure_name(fatinspect_figure figure);

/** One change that a diff found. Those of one file, and of one kernel, come together. */
FATINSPECT_API const fatinspect_change *fatinspect_report_change(const fatinspect_report *report,
                                                                 size_t index);
/** For a diff: the stored bytes of all GPU code in each release. Else false. */
FATINSPECT_API bool fatinspect_report_code_sizes(const fatinspect_report *report, uint64_t *before,
                                                 uint64_t *after);

/** The file of the new release that holds the kernel. */
FATINSPECT_API const fatinspect_file *fatinspect_change_file(const fatinspect_change *change);
/** The kernel's mangled name. */
FATINSPECT_API const char *fatinspect_change_kernel(const fatinspect_change *change);
/** Its name as C++ writes it, without the "void". */
FATINSPECT_API const char *fatinspect_change_demangled(const fatinspect_change *change);
/** Its source file, or NULL: see fatinspect_fatbin_source(). */
FATINSPECT_API const char *fatinspect_change_source(const fatinspect_change *change);
/** The target of its code in the old release, such as "sm_80". */
FATINSPECT_API const char *fatinspect_change_old_target(const fatinspect_change *change);
/** And in the new one. It differs where a GPU now loads another image. */
FATINSPECT_API const char *fatinspect_change_new_target(const fatinspect_change *change);
/** A figure in the old release, or -1. All can be the same while the instructions differ. */
FATINSPECT_API int64_t fatinspect_change_old(const fatinspect_change *change,
                                             fatinspect_figure figure);
/** And in the new one. */
FATINSPECT_API int64_t fatinspect_change_new(const fatinspect_change *change,
                                             fatinspect_figure figure);

FATINSPECT_END_C

#endif
