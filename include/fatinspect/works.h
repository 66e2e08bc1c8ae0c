/* The main answer: whether a file, a package or a whole input works on a GPU. Since 1.2. */
#ifndef FATINSPECT_WORKS_H
#define FATINSPECT_WORKS_H

#include "report.h"

FATINSPECT_BEGIN_C

/**
 * Whether code works on a GPU. A verdict says how much of the code loads. This value also ignores
 * the intended gaps: code that does not load, but that the GPU does not need.
 * FATINSPECT_WORKS_NOT_NEEDED and all higher values pass a check.
 *
 * Three kinds of PTX do not change YES to AFTER_JIT:
 * - The PTX of an NVIDIA library, if that library has machine code for the GPU, or is optional.
 *   This PTX also does not raise the oldest driver.
 * - The PTX of a file, if the package has another build of that file with machine code.
 * - Embedded PTX that has no machine code for any GPU. Host code keeps such PTX as a fallback. The
 *   file must have machine code, and such PTX must be less than half of the file's fatbins.
 */
typedef enum fatinspect_works {
    FATINSPECT_WORKS_UNSURE = 0, /**< A gap is undecided, or a verdict is unknown. */
    FATINSPECT_WORKS_NO = 1,     /**< A gap is a fault. */
    /** No code runs, and the GPU does not need the code. */
    FATINSPECT_WORKS_NOT_NEEDED = 2,
    /** The code works after the driver has compiled some of it. */
    FATINSPECT_WORKS_AFTER_JIT = 3,
    FATINSPECT_WORKS_YES = 4 /**< The GPU has machine code for all that it needs. */
} fatinspect_works;

/** Gets the stable name of a value, such as "after-jit". The string is static. Since 1.2. */
FATINSPECT_API const char *fatinspect_works_name(fatinspect_works works);
/**
 * Combines two answers, and returns the worse. From worst to best, the order is NO, UNSURE,
 * AFTER_JIT, YES, NOT_NEEDED. Since 1.2.
 */
FATINSPECT_API fatinspect_works fatinspect_works_worse(fatinspect_works first,
                                                       fatinspect_works second);

/**
 * Says whether the file works. In the answer for a fatbin or a kernel, only that part counts.
 * Since 1.2.
 */
FATINSPECT_API fatinspect_works fatinspect_answer_works(const fatinspect_answer *answer);
/**
 * Gets the CUDA version of the oldest driver with which the code works. Returns 0 if the code does
 * not work. Code that the GPU does not need is ignored, so the result can be older than
 * fatinspect_answer_oldest_driver().
 *
 * Since 1.2.
 */
FATINSPECT_API unsigned fatinspect_answer_works_from(const fatinspect_answer *answer);

/**
 * Whether everything in a scan works on one GPU. An outcome has parts: an outcome for each package,
 * and in that an outcome for each file.
 */
typedef struct fatinspect_outcome fatinspect_outcome;

/**
 * Judges every file of a scan. `flags` are the same as for fatinspect_file_answer(). A file that
 * cannot be read makes the outcome unsure. Free the outcome before the scan. Returns NULL on
 * failure. Free the result with fatinspect_outcome_free(). Since 1.2.
 */
FATINSPECT_API fatinspect_outcome *fatinspect_scan_outcome(const fatinspect_scan *scan,
                                                           const fatinspect_device *device,
                                                           unsigned flags,
                                                           fatinspect_error **error);
/** Frees the result of fatinspect_scan_outcome(), with its parts. Accepts NULL. Since 1.2. */
FATINSPECT_API void fatinspect_outcome_free(fatinspect_outcome *outcome);
/**
 * From a check or a diagnosis, gets the outcome on device number `device`. This outcome also uses
 * the policy's rules and the traced run. Returns NULL if `device` is past the end, and for a diff.
 *
 * The result lives as long as `report`. Since 1.2.
 */
FATINSPECT_API const fatinspect_outcome *fatinspect_report_outcome(const fatinspect_report *report,
                                                                   size_t device);

/** Says whether the code works. This is the worst answer of the parts. Since 1.2. */
FATINSPECT_API fatinspect_works fatinspect_outcome_works(const fatinspect_outcome *outcome);
/**
 * Gets the CUDA version of the oldest driver with which the code works. Returns 0 if the code does
 * not work. If a package has builds of one library for several CUDA versions, the oldest usable
 * build decides.
 *
 * Since 1.2.
 */
FATINSPECT_API unsigned fatinspect_outcome_works_from(const fatinspect_outcome *outcome);
/**
 * Gets the size of the PTX that the driver must compile, in bytes after decompression. Returns 0
 * unless the code works after JIT. Since 1.2.
 */
FATINSPECT_API uint64_t fatinspect_outcome_jit_size(const fatinspect_outcome *outcome);
/** Gets the worst intent of all gaps. Since 1.2. */
FATINSPECT_API fatinspect_intent fatinspect_outcome_intent(const fatinspect_outcome *outcome);
/**
 * Gets one part. The parts of a scan are its bundles, in their order, and then the files that could
 * not be read. The parts of a bundle are its files. All outcomes of one scan have the same parts.
 *
 * Returns NULL if `index` is past the end. The result lives as long as `outcome`. Since 1.2.
 */
FATINSPECT_API const fatinspect_outcome *fatinspect_outcome_part(const fatinspect_outcome *outcome,
                                                                 size_t index);
/**
 * Gets the name of the bundle, or the path of the file. Returns NULL for a scan, and for a bundle
 * without a name. The result lives as long as `outcome`. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_outcome_name(const fatinspect_outcome *outcome);
/**
 * Gets the file that the outcome is about. Returns NULL for a scan or a bundle. The result lives as
 * long as `outcome`. Since 1.2.
 */
FATINSPECT_API const fatinspect_file *fatinspect_outcome_file(const fatinspect_outcome *outcome);
/**
 * For a result of fatinspect_scan_outcome(): gets the first damage or exceeded limit that was found
 * only while a file was judged. Otherwise returns NULL. The result lives as long as `outcome`.
 * Since 1.2.
 */
FATINSPECT_API const fatinspect_error *fatinspect_outcome_error(const fatinspect_outcome *outcome);

FATINSPECT_END_C

#endif
