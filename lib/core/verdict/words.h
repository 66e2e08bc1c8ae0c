/* Helpers shared by explain.c, which says why, and advice.c, which says what to do. */
#pragma once

#include "core/verdict/answer.h"

static inline bool has(const fatinspect_answer *answer, reason_set blockers)
{
    return answer->blockers & blockers;
}

/* The answers that the words speak for, one by one; NULL past the last. */
static inline const fatinspect_answer *spoken_for(const fatinspect_answer *answer, size_t index)
{
    if (!answer->joint)
        return index ? NULL : answer;
    return index < answer->joint->count ? answer->joint->answers[index] : NULL;
}

/* A fleet can have one GPU with several drivers. */
static inline bool repeats_an_arch(const fatinspect_answer *answer, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (spoken_for(answer, i)->device->arch == spoken_for(answer, index)->device->arch)
            return true;
    return false;
}

/* Such as "sm_80" or "sm_75, sm_80". If `like` is given, only those with its evidence. */
static inline struct words gpus_like(const fatinspect_answer *answer, const fatinspect_answer *like)
{
    struct words list;
    struct text text = text_in(list.s, sizeof list.s);
    for (size_t i = 0; spoken_for(answer, i); i++)
        if (!repeats_an_arch(answer, i) &&
            (!like || spoken_for(answer, i)->evidence == like->evidence))
            fatinspect_text_join(&text, ", ", "%s", spoken_for(answer, i)->device->target.s);
    return list;
}

#define GPU_OF(answer) (gpus_like(answer, NULL).s)

static inline bool was_left_out_by_nvlink(const fatinspect_answer *answer)
{
    return has(answer, BLOCKER(KERNEL_MISSING)) &&
           (answer->whole || (answer->link_part == LINK_COUNTS && !answer->image));
}

/* Whether the stock phrase for a blocker applies to this answer. */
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
