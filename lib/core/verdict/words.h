/* What the two halves of an answer in words share: explain.c says why, and advice.c what helps. */
#pragma once

#include "core/verdict/answer.h"

static inline bool has(const fatinspect_answer *answer, reason_set blockers)
{
    return answer->blockers & blockers;
}

static inline const char *gpu_of(const fatinspect_answer *answer)
{
    return answer->device->target.s;
}

static inline bool was_left_out_by_nvlink(const fatinspect_answer *answer)
{
    return has(answer, BLOCKER(KERNEL_MISSING)) &&
           (answer->whole || (answer->link_part == LINK_COUNTS && !answer->image));
}

/* Whether the stock phrase for a blocker suits this answer. */
static inline bool has_phrase(const fatinspect_answer *answer, reason_set blocker)
{
    return has(answer, blocker) &&
           !(blocker == BLOCKER(KERNEL_MISSING) && was_left_out_by_nvlink(answer));
}

/* The GPUs that its file was slimmed for, if this is none of them and lacks machine code. */
static inline const char *slimmed_for_others(const fatinspect_answer *answer)
{
    bool lacks_code = has(answer, BLOCKER(NO_IMAGE)) || answer->verdict == FATINSPECT_VERDICT_JIT;
    return lacks_code && answer->fatbin &&
                   is_slimmed_for_others(answer->fatbin->file, answer->device->arch)
               ? answer->fatbin->file->slim_mark->gpus
               : NULL;
}
