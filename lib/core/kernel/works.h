/* Decides whether a file works. Every command uses this decision; see docs/verdicts.md. */
#pragma once

#include "core/verdict/answer.h"

#define UNSURE_FITNESS                                                                             \
    ((struct fitness){FATINSPECT_WORKS_UNSURE, .intent = FATINSPECT_INTENT_UNDECIDED})

/* Completes what fatinspect_file_verdict() gave, which may be NULL. On failure it frees that. */
fatinspect_answer *fatinspect_answer_from_verdict(fatinspect_answer *answer,
                                                  fatinspect_error **error);

/* It uses the answer's current intent, so a policy's rules and a traced run count. */
struct fitness fatinspect_fitness_of(const fatinspect_answer *answer);

/*
 * For a copy of a file's answer that is to be put into words. Where the driver blocks the file, its
 * intended gaps are beside the point, and only judging without that driver shows them to be so.
 */
bool fatinspect_leave_out_intended_gaps(fatinspect_answer *copy, fatinspect_error **error);

static inline bool does_work(fatinspect_works works)
{
    return works >= FATINSPECT_WORKS_AFTER_JIT;
}
