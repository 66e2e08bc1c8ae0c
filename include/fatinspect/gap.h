/* Gaps: the kernels of a file that do not run, in named groups. */
#ifndef FATINSPECT_GAP_H
#define FATINSPECT_GAP_H

#include "answer.h"

FATINSPECT_BEGIN_C

/**
 * A group of related kernels that do not run, for one reason. The fatbins of a gap have the same
 * targets and the same evidence (see intent.h).
 */
typedef struct fatinspect_gap fatinspect_gap;

/**
 * Fills in the gaps of the answer for a file. This decodes one image of each fatbin that does not
 * run. Returns false on failure.
 */
FATINSPECT_API bool fatinspect_answer_name_gaps(fatinspect_answer *answer,
                                                fatinspect_error **error);
/**
 * Gets one gap of the answer for a file. Gaps with the worst intent come first, and then larger
 * gaps before smaller gaps.
 *
 * An answer has no gaps until you call fatinspect_answer_name_gaps(). So use the verdict, not the
 * gaps, to see whether a file runs.
 *
 * Returns NULL if `index` is past the end. The result lives as long as `answer`.
 */
FATINSPECT_API const fatinspect_gap *fatinspect_answer_gap(const fatinspect_answer *answer,
                                                           size_t index);
/**
 * Gets what the kernels have in common, such as "NCCL" or "marlin::Marlin". The result lives as
 * long as `gap`.
 */
FATINSPECT_API const char *fatinspect_gap_label(const fatinspect_gap *gap);
/**
 * Gets the answer for the gap's first fatbin. This can be NULL if the gap comes from
 * fatinspect_finding_kernels(). The result lives as long as `gap`.
 */
FATINSPECT_API const fatinspect_answer *fatinspect_gap_answer(const fatinspect_gap *gap);
/** Counts the fatbins that contain the gap's kernels. */
FATINSPECT_API size_t fatinspect_gap_fatbin_count(const fatinspect_gap *gap);
/** Counts the gap's kernels. Returns 0 if no image of its fatbins could be decoded. */
FATINSPECT_API size_t fatinspect_gap_kernel_count(const fatinspect_gap *gap);
/**
 * Gets the mangled name of one kernel. Returns NULL if `index` is past the end. The result lives as
 * long as `gap`.
 */
FATINSPECT_API const char *fatinspect_gap_kernel(const fatinspect_gap *gap, size_t index);
/**
 * Gets the demangled names of all kernels, joined by "; ". Returns NULL if the gap has more than
 * six kernels. The result lives as long as `gap`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_gap_short_list(const fatinspect_gap *gap);
/**
 * Gets one source file of the gap's fatbins. Only sources that the binary names are listed. Returns
 * NULL if `index` is past the end. The result lives as long as `gap`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_gap_source(const fatinspect_gap *gap, size_t index);
/** Counts the gap's fatbins whose source file the binary does not name. Since 1.2. */
FATINSPECT_API size_t fatinspect_gap_unnamed_count(const fatinspect_gap *gap);
/**
 * Like fatinspect_answer_why(), for all fatbins of the gap. The text names their sources:
 * "layernorm.cu lacks sm_75". It is empty if the gap has no answer. Returns `buffer`. Since 1.1.
 */
FATINSPECT_API char *fatinspect_gap_why(const fatinspect_gap *gap, char *buffer, size_t size);

/**
 * In the answer for a file: says whether it is acceptable that fatbin number `fatbin`, or one of
 * its kernels, fails for `reason`. Returns true in each of these cases:
 * - The gap is intended.
 * - `allow` accepts the failure, as it would in a check. `allow` is a list as in fatinspect_policy,
 *   or NULL.
 * - The fatbin does not count for the file's verdict.
 *
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_accepts_gap(const fatinspect_answer *answer, size_t fatbin,
                                                  fatinspect_reason reason,
                                                  const char *const *allow);

FATINSPECT_END_C

#endif
