/* The kernels of a file that do not run, in named groups. */
#ifndef FATINSPECT_GAP_H
#define FATINSPECT_GAP_H

#include "answer.h"

FATINSPECT_BEGIN_C

/** Related kernels that do not run, for one reason. */
typedef struct fatinspect_gap fatinspect_gap;

/** Decodes one image of each fatbin that does not run, to fill in the gaps of a file's answer. */
FATINSPECT_API bool fatinspect_answer_name_gaps(fatinspect_answer *answer,
                                                fatinspect_error **error);
/**
 * One gap of a file's answer. There are none until fatinspect_answer_name_gaps() has been called,
 * so only the verdict says whether a file runs. The worst intent comes first, then the larger
 * gap before the smaller. The fatbins of one gap have the same targets and the same evidence.
 */
FATINSPECT_API const fatinspect_gap *fatinspect_answer_gap(const fatinspect_answer *answer,
                                                           size_t index);
/** What its kernels have in common, such as "NCCL" or "marlin::Marlin". */
FATINSPECT_API const char *fatinspect_gap_label(const fatinspect_gap *gap);
/** The answer for the first of its fatbins. NULL for the kernels of some findings. */
FATINSPECT_API const fatinspect_answer *fatinspect_gap_answer(const fatinspect_gap *gap);
/** How many fatbins its kernels lie in. */
FATINSPECT_API size_t fatinspect_gap_fatbin_count(const fatinspect_gap *gap);
/** How many kernels it has; 0 if no image of its fatbins could be decoded. */
FATINSPECT_API size_t fatinspect_gap_kernel_count(const fatinspect_gap *gap);
/** The mangled name of one of its kernels. */
FATINSPECT_API const char *fatinspect_gap_kernel(const fatinspect_gap *gap, size_t index);
/**
 * All its kernels, demangled and joined by "; ", if there are at most six; else NULL. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_gap_short_list(const fatinspect_gap *gap);
/** One of the source files of its fatbins, as far as the binary names them. Since 1.1. */
FATINSPECT_API const char *fatinspect_gap_source(const fatinspect_gap *gap, size_t index);
/** How many of its fatbins come from sources that the binary does not name. Since 1.2. */
FATINSPECT_API size_t fatinspect_gap_unnamed_count(const fatinspect_gap *gap);
/**
 * As fatinspect_answer_why(), but of all its fatbins and by their sources: "layernorm.cu lacks
 * sm_75". Empty if it has no answer. Since 1.1.
 */
FATINSPECT_API char *fatinspect_gap_why(const fatinspect_gap *gap, char *buffer, size_t size);

/**
 * In a file's answer: whether it is acceptable that the fatbin with this index, or a kernel of it,
 * fails for `reason`. It is if its gap is intended, if `allow`, a list as in fatinspect_policy or
 * NULL, covers it as it would in a check, or if the fatbin has no part in the file's verdict.
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_answer_accepts_gap(const fatinspect_answer *answer, size_t fatbin,
                                                  fatinspect_reason reason,
                                                  const char *const *allow);

FATINSPECT_END_C

#endif
