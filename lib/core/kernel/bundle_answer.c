#include "core/kernel/bundle_answer.h"

#include "core/kernel/census.h"

#include <stdlib.h>

struct judging {
    const fatinspect_bundle *bundle;
    const fatinspect_device *device;
    unsigned flags;
    struct judged_file *judged;
    fatinspect_answer **verdicts; /* by file; some are NULL */
    _Atomic bool any_other;       /* some file's answer is not a plain lack of code */
};

static bool has_nothing_for(const fatinspect_bundle *bundle, const fatinspect_device *device)
{
    FOR_EACH (file, bundle->files)
        FOR_EACH (image, (*file)->list.images)
            if (!fatinspect_image_is_readable(image) ||
                fatinspect_target_fit(image->target, device->arch,
                                      MAX(device->driver.cuda, device->driver.at_most)) != FIT_NO)
                return false;
    return true;
}

/*
 * Such a file is at fault on every GPU for which its package has no code, whatever the driver. So
 * with FATINSPECT_QUICK, a package of such files is judged only once for all those GPUs.
 */
static bool plainly_lacks_code(const fatinspect_answer *answer)
{
    const fatinspect_file *file = answer->whole->file;
    return answer->verdict == FATINSPECT_VERDICT_NONE && answer->whole->has_kernels &&
           answer->intent == FATINSPECT_INTENT_FAULT && !(answer->blockers & HOST_BLOCKERS) &&
           !answer->damage && !file->library && !file->slim_mark;
}

static void finish(void *context, size_t index)
{
    struct judging *judging = context;
    struct judged_file *judged = &judging->judged[index];
    fatinspect_answer *answer =
        fatinspect_answer_from_verdict(judging->verdicts[index], &judged->cause);
    if (answer)
        *judged = (struct judged_file){
            answer->whole->file, judging->device, fatinspect_fitness_of(answer),
            answer->damage ? fatinspect_error_copy(answer->damage) : NULL};
    if (!answer || !plainly_lacks_code(answer))
        judging->any_other = true;
    fatinspect_answer_free(answer);
    judging->verdicts[index] = NULL;
}

static void judge(void *context, size_t index)
{
    struct judging *judging = context;
    const fatinspect_file *file = judging->bundle->files.items[index];
    if (!file->hidden_by)
        judging->verdicts[index] = fatinspect_file_verdict(file, judging->device, judging->flags,
                                                           &judging->judged[index].cause);
}

/* A gap is weighed against the verdicts on the whole package, so those come first. */
bool fatinspect_bundle_judge(fatinspect_bundle *bundle, const fatinspect_device *device,
                             unsigned flags, struct judged_file *judged, fatinspect_error **error)
{
    size_t count = bundle->files.count;
    bool has_nothing = flags == FATINSPECT_QUICK && has_nothing_for(bundle, device);
    if (has_nothing && bundle->fails_as_a_whole) {
        for (size_t i = 0; i < count; i++)
            judged[i] =
                (struct judged_file){bundle->files.items[i],
                                     device,
                                     {FATINSPECT_WORKS_NO, .intent = FATINSPECT_INTENT_FAULT}};
        return true;
    }
    fatinspect_answer **verdicts = allocated(calloc(count + 1, sizeof(fatinspect_answer *)), error);
    struct judging judging = {bundle, device, flags, judged, verdicts};
    bool ok =
        verdicts && fatinspect_for_each_file(bundle->files.items, count, judge, &judging, error);
    bool any_gap = false;
    for (size_t i = 0; ok && !any_gap && i < count; i++)
        any_gap = verdicts[i] && verdicts[i]->whole->has_kernels && !runs(verdicts[i]->verdict);
    if (any_gap && flags == FATINSPECT_QUICK) /* a failure shows again for each file with a gap */
        fatinspect_census_prepare(bundle, device, verdicts, NULL);
    ok = ok && fatinspect_for_each_file(bundle->files.items, count, finish, &judging, error);
    if (ok && has_nothing && !judging.any_other)
        bundle->fails_as_a_whole = true;
    for (size_t i = 0; verdicts && i < count; i++)
        fatinspect_answer_free(verdicts[i]);
    free(verdicts);
    return ok;
}
