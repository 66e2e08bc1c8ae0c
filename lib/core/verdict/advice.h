/* Writes the advice for an answer: what the user can do, and what will not help. */
#pragma once

#include "core/verdict/answer.h"

/*
 * With `product` NULL, the advice is for whoever compiles the file, as fatinspect_answer_advice()
 * gives it. Otherwise it is for someone who has installed that product, and has no compiler flags.
 */
void fatinspect_advise(const fatinspect_answer *answer, const char *product, struct text *text);
/* The same for kernels that are stubs in the image that `answer` chose. */
void fatinspect_advise_on_stub(const fatinspect_answer *answer, const char *product,
                               struct text *text);
/* Whether `precompile` would rewrite the file of this answer, and add machine code for the GPU. */
bool fatinspect_precompiling_is_advised(const fatinspect_answer *answer);
