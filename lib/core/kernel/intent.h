/* Decides whether a gap is intended. Every command uses this decision; see docs/verdicts.md. */
#pragma once

#include "core/verdict/answer.h"

/* Gives each gap of a file's answer its intent. For that it may read the file's whole bundle. */
bool fatinspect_decide_intent(fatinspect_answer *answer, fatinspect_error **error);
/* Has a file's answer, which names a fatbin, take after its worst gap that has kernels. */
bool fatinspect_intent_sum_up(fatinspect_answer *file, struct decoder *decoder,
                              fatinspect_error **error);
