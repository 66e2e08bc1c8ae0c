/* Whether a file, a package or a whole input works on a GPU. All of this is since 1.2. */
#ifndef FATINSPECT_WORKS_H
#define FATINSPECT_WORKS_H

#include "report.h"

FATINSPECT_BEGIN_C

/**
 * A verdict says what loads. This says whether the code works: the verdict, with the intended gaps
 * set aside. A check passes the values from FATINSPECT_WORKS_NOT_NEEDED on.
 */
typedef enum fatinspect_works {
    FATINSPECT_WORKS_UNSURE = 0,     /**< A gap is undecided, or a verdict is unknown. */
    FATINSPECT_WORKS_NO = 1,         /**< A gap is a fault. */
    FATINSPECT_WORKS_NOT_NEEDED = 2, /**< None of it runs, and the GPU does not need it. */
    FATINSPECT_WORKS_AFTER_JIT = 3,  /**< It works once the driver has compiled some of it. */
    FATINSPECT_WORKS_YES = 4         /**< What the GPU needs is there as machine code. */
} fatinspect_works;

/** A stable name, such as "after-jit". */
FATINSPECT_API const char *fatinspect_works_name(fatinspect_works works);
/** The answer for two things together: no, unsure, after JIT, yes, not needed; the first that
 * applies. */
FATINSPECT_API fatinspect_works fatinspect_works_worse(fatinspect_works first,
                                                       fatinspect_works second);

/** Whether the file of this answer works. For a fatbin or kernel, only that part counts. */
FATINSPECT_API fatinspect_works fatinspect_answer_works(const fatinspect_answer *answer);
/**
 * The CUDA version of the oldest driver with which that holds; 0 unless it works. Code that the GPU
 * does without is left out, so this can be older than fatinspect_answer_oldest_driver().
 */
FATINSPECT_API unsigned fatinspect_answer_works_from(const fatinspect_answer *answer);

/** Whether all that a scan read works on one GPU. Its parts say the same of each package. */
typedef struct fatinspect_outcome fatinspect_outcome;

/**
 * Judges every file of a scan. `flags` are as for fatinspect_file_answer(). A file that cannot be
 * read makes the outcome unsure. Free the outcome before the scan.
 */
FATINSPECT_API fatinspect_outcome *fatinspect_scan_outcome(const fatinspect_scan *scan,
                                                           const fatinspect_device *device,
                                                           unsigned flags,
                                                           fatinspect_error **error);
/** Frees the result of fatinspect_scan_outcome(), with its parts. */
FATINSPECT_API void fatinspect_outcome_free(fatinspect_outcome *outcome);
/**
 * In a check or a diagnosis: the outcome on the device with this index, by the policy's rules and
 * the traced run too. The report owns it. NULL past the last device, and for a diff.
 */
FATINSPECT_API const fatinspect_outcome *fatinspect_report_outcome(const fatinspect_report *report,
                                                                   size_t device);

/** Whether it works: the worst answer among its parts. */
FATINSPECT_API fatinspect_works fatinspect_outcome_works(const fatinspect_outcome *outcome);
/** The CUDA version of the oldest driver with which that holds; 0 unless it works. */
FATINSPECT_API unsigned fatinspect_outcome_works_from(const fatinspect_outcome *outcome);
/** Expanded bytes of the PTX that the driver must compile; 0 unless it works after JIT. */
FATINSPECT_API uint64_t fatinspect_outcome_jit_size(const fatinspect_outcome *outcome);
/** The worst intent among its gaps. */
FATINSPECT_API fatinspect_intent fatinspect_outcome_intent(const fatinspect_outcome *outcome);
/**
 * One of its parts. Those of a scan are its bundles, in their order, and then the files that could
 * not be read. Those of a bundle are its files. All outcomes of one scan have the same parts.
 */
FATINSPECT_API const fatinspect_outcome *fatinspect_outcome_part(const fatinspect_outcome *outcome,
                                                                 size_t index);
/** The name of its bundle, or the path of its file. NULL for a scan, and for a nameless bundle. */
FATINSPECT_API const char *fatinspect_outcome_name(const fatinspect_outcome *outcome);
/** The file that it is about; NULL for a scan or a bundle. */
FATINSPECT_API const fatinspect_file *fatinspect_outcome_file(const fatinspect_outcome *outcome);
/**
 * From fatinspect_scan_outcome(): the first damage or exceeded limit that showed only while a file
 * was judged. Else NULL.
 */
FATINSPECT_API const fatinspect_error *fatinspect_outcome_error(const fatinspect_outcome *outcome);

FATINSPECT_END_C

#endif
