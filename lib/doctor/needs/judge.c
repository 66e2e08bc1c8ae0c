/* Goes through all needs (see need.h), and calls the check for the kind of each need. */
#include "doctor/needs/need.h"

static bool speaks_before(const struct need *a, const struct need *b)
{
    if (a->basis != b->basis || a->is_optional != b->is_optional)
        return a->basis != b->basis ? a->basis > b->basis : b->is_optional;
    if (!a->user || !b->user)
        return a->user && !b->user;
    return has_own_code(a->user) != has_own_code(b->user)
               ? has_own_code(a->user)
               : a->user->status.st_size > b->user->status.st_size;
}

/* Of the files of one package that need the same and get the same, one speaks for all. */
static void **speaker_for(struct diagnosis *diagnosis, struct map *speakers,
                          const struct need *need)
{
    const void *owner = need->package || need->kind != NEEDS_DRIVER ? (const void *)need->package
                                                                    : (const void *)need->user;
    struct words key = fatinspect_words(
        "%d %p %p %p %d %s %s", need->kind, owner, (void *)need->provider, (void *)need->bundled,
        need->lacks != NULL, need->name, need->wanted ? need->wanted->range : "");
    return fatinspect_map_slot(speakers, key.s, diagnosis->error);
}

static bool counts(const struct need *need)
{
    return need->user ? need->user->in_use : !need->package || !need->package->is_unused;
}

bool fatinspect_judge_needs(struct diagnosis *diagnosis)
{
    static bool (*const judges[])(struct diagnosis *, const struct need *) = {
        [NEEDS_LIBRARY] = fatinspect_judge_library,
        [NEEDS_RELEASE] = fatinspect_judge_release,
        [NEEDS_FRAMEWORK] = fatinspect_judge_framework,
        [NEEDS_GPU_BUILD] = fatinspect_judge_gpu_build,
        [NEEDS_DRIVER] = fatinspect_judge_runtime,
        [NEEDS_TOOLKIT_PART] = fatinspect_judge_toolkit_part,
        [NEEDS_COMPILER] = fatinspect_judge_compiler};
    struct map speakers = {0};
    for (struct need *need = diagnosis->first_need; need; need = need->next) {
        void **speaker = counts(need) ? speaker_for(diagnosis, &speakers, need) : NULL;
        if (speaker && (!*speaker || speaks_before(need, *speaker)))
            *speaker = need;
    }
    bool ok = !*diagnosis->error;
    for (struct need *need = diagnosis->first_need; need; need = need->next) {
        void **speaker = ok && counts(need) ? speaker_for(diagnosis, &speakers, need) : NULL;
        if (speaker && *speaker == need)
            ok = judges[need->kind](diagnosis, need);
    }
    fatinspect_map_release(&speakers);
    return ok && !*diagnosis->error;
}
