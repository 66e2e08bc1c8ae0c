/* Summarises a file's verdicts on all known GPUs, grouped by GPU generation. */
#include "core/base/options.h"
#include "core/verdict/answer.h"

#include <stdlib.h>

struct fatinspect_gpu_group {
    const char *generation;
    fatinspect_verdict verdict;
    fatinspect_intent intent;
    fatinspect_works works;
    bool is_wrong_host;
    ARRAY(fatinspect_device) devices;
};

struct fatinspect_summary {
    ARRAY(fatinspect_gpu_group) groups;
    unsigned flags;
    unsigned oldest_driver;
    bool is_lower_bound;
};

/* The group that an answer belongs in, which is added if it is the first of its kind. */
static fatinspect_gpu_group *group_for(fatinspect_summary *summary, const fatinspect_answer *answer,
                                       fatinspect_error **error)
{
    const fatinspect_device *device = answer->device;
    fatinspect_gpu_group wanted = {
        fatinspect_device_is_jetson(device) ? "Jetson" : fatinspect_device_generation(device),
        answer->verdict, answer->intent, fatinspect_answer_works(answer),
        answer->blockers & BLOCKER(WRONG_HOST)};
    FOR_EACH (group, summary->groups)
        if (equal(group->generation, wanted.generation) && group->verdict == wanted.verdict &&
            group->intent == wanted.intent && group->works == wanted.works &&
            group->is_wrong_host == wanted.is_wrong_host)
            return group;
    if (!PUSH(summary->groups, wanted, error))
        return NULL;
    return &summary->groups.items[summary->groups.count - 1];
}

static bool add_answer(fatinspect_summary *summary, const fatinspect_answer *answer,
                       fatinspect_error **error)
{
    unsigned needed = driver_needed(answer);
    if (needed && (!summary->oldest_driver || needed < summary->oldest_driver))
        summary->oldest_driver = needed;
    summary->is_lower_bound |= needed && !fatinspect_answer_is_exact(answer);
    fatinspect_gpu_group *group = group_for(summary, answer, error);
    return group && PUSH(group->devices, *answer->device, error);
}

static bool add_device(fatinspect_summary *summary, const fatinspect_file *file,
                       const fatinspect_device *device, fatinspect_error **error)
{
    if (file->fatbins.count && !fatinspect_device_suits_machine(device, file->machine)) {
        fatinspect_answer refusal = {device, .intent = FATINSPECT_INTENT_FAULT};
        fatinspect_answer_block(&refusal, BLOCKER(WRONG_HOST));
        return add_answer(summary, &refusal, error);
    }
    fatinspect_answer *answer = fatinspect_file_answer(file, device, summary->flags, error);
    if (!answer)
        return false;
    bool ok = add_answer(summary, answer, error);
    fatinspect_answer_free(answer);
    return ok;
}

/* Adds all known Jetson modules, or all other known GPUs. */
static bool add_devices(fatinspect_summary *summary, const fatinspect_file *file,
                        const fatinspect_device *settings, bool jetson, fatinspect_error **error)
{
    const struct arch_facts *facts;
    for (size_t i = 0; (facts = fatinspect_arch_of_product(i)); i++) {
        fatinspect_device device = fatinspect_device_of_products(facts, settings);
        if (facts->jetson == jetson && !add_device(summary, file, &device, error))
            return false;
    }
    return true;
}

fatinspect_summary *fatinspect_file_summary(const fatinspect_file *file,
                                            const fatinspect_device *settings, unsigned flags,
                                            fatinspect_error **error)
{
    if (!given(file, error) || !fatinspect_flags_check(flags, FATINSPECT_QUICK, error))
        return NULL;
    fatinspect_summary *summary = allocated(calloc(1, sizeof *summary), error);
    if (summary)
        summary->flags = flags;
    if (summary && add_devices(summary, file, settings, false, error) &&
        add_devices(summary, file, settings, true, error))
        return summary;
    fatinspect_summary_free(summary);
    return NULL;
}

void fatinspect_summary_free(fatinspect_summary *summary)
{
    if (!summary)
        return;
    FOR_EACH (group, summary->groups)
        free(group->devices.items);
    free(summary->groups.items);
    free(summary);
}

unsigned fatinspect_summary_oldest_driver(const fatinspect_summary *summary)
{
    return summary->oldest_driver;
}

bool fatinspect_summary_is_exact(const fatinspect_summary *summary)
{
    return !summary->is_lower_bound;
}

const fatinspect_gpu_group *fatinspect_summary_group(const fatinspect_summary *summary,
                                                     size_t index)
{
    return index < summary->groups.count ? &summary->groups.items[index] : NULL;
}

const char *fatinspect_gpu_group_generation(const fatinspect_gpu_group *group)
{
    return group->generation;
}

fatinspect_verdict fatinspect_gpu_group_verdict(const fatinspect_gpu_group *group)
{
    return group->verdict;
}

fatinspect_intent fatinspect_gpu_group_intent(const fatinspect_gpu_group *group)
{
    return group->intent;
}

fatinspect_works fatinspect_gpu_group_works(const fatinspect_gpu_group *group)
{
    return group->works;
}

bool fatinspect_gpu_group_is_wrong_host(const fatinspect_gpu_group *group)
{
    return group->is_wrong_host;
}

const fatinspect_device *fatinspect_gpu_group_device(const fatinspect_gpu_group *group,
                                                     size_t index)
{
    return index < group->devices.count ? &group->devices.items[index] : NULL;
}
