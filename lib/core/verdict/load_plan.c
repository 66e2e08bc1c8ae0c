#include "core/verdict/load_plan.h"

#include "core/index/decode.h"
#include "core/target/cuda_error.h"
#include "core/verdict/startup.h"
#include "core/verdict/toolkits.h"

#include <stdlib.h>

static struct link_question question_for(const struct load_plan *plan, size_t link, unsigned flags)
{
    return (struct link_question){&plan->links->links.items[link], &plan->device, plan->without,
                                  flags & FATINSPECT_DEEP};
}

static fatinspect_answer *answer_of(const struct load_plan *plan, const fatinspect_fatbin *fatbin)
{
    return &plan->answers[fatinspect_fatbin_index(fatbin)];
}

static const struct link_outcome *outcome_of(const struct load_plan *plan,
                                             const fatinspect_fatbin *fatbin)
{
    const struct device_link *link = fatinspect_link_of(plan->links, fatbin);
    return link ? &plan->outcomes[link - plan->links->links.items] : NULL;
}

/* For code that has no image for the GPU, and so is not in the link that the driver makes. */
static fatinspect_answer left_out_by_driver(fatinspect_answer alone)
{
    alone.links_again = true;
    fatinspect_answer_block(&alone, 0);
    return alone;
}

static fatinspect_answer unsettled(fatinspect_answer alone)
{
    fatinspect_answer answer = {alone.device, alone.fatbin, .toolkit = alone.toolkit};
    fatinspect_answer_block(&answer, BLOCKER(LINK_UNSETTLED));
    return answer;
}

static fatinspect_answer answer_for_output(const struct link_outcome *outcome,
                                           fatinspect_answer alone, bool has_lost)
{
    fatinspect_answer answer = has_lost ? left_out_by_driver(alone) : outcome->module;
    bool inputs_stand_for_it = outcome->use == LINKS_AGAIN || outcome->lost_all;
    answer.link_part = has_lost || !inputs_stand_for_it ? LINK_COUNTS : LINK_REPEATS;
    return answer;
}

static fatinspect_answer answer_for_input(const struct link_outcome *outcome,
                                          fatinspect_answer alone, bool has_lost)
{
    fatinspect_answer answer = outcome->module;
    bool counts = has_lost;
    answer.fatbin = alone.fatbin;
    answer.image = answer.links_again ? alone.image : NULL;
    if (outcome->use == USES_LINKED_IMAGE) {
        const fatinspect_image *linked = outcome->module.image;
        if (has_lost) {
            fatinspect_answer_block(&answer, BLOCKER(KERNEL_MISSING));
        } else if (!fatinspect_next_cheapest(alone.fatbin, NULL) &&
                   !has_lost_images(alone.fatbin) &&
                   !fatinspect_nvlink_takes(alone.fatbin, linked->target, true)) {
            answer = unsettled(alone); /* it was left out, and may have had kernels */
            counts = true;
        }
    } else if (!alone.image && (runs(answer.verdict) || answer.cuda_error == CUDA_NOT_FOUND)) {
        answer = left_out_by_driver(alone);
    } else if (outcome->use == LINKS_AGAIN) {
        answer.jit_size = alone.jit_size;
        counts = true;
    }
    answer.link_part = counts ? LINK_COUNTS : LINK_REPEATS;
    return answer;
}

/* An input that may belong to either of two links matters only if one of them does not cover it. */
static fatinspect_answer answer_for_open_input(const struct load_plan *plan,
                                               const struct link_input *input,
                                               fatinspect_answer alone, bool has_lost)
{
    bool counts = has_lost;
    for (size_t i = input->first_link; i <= input->last_link; i++)
        counts |=
            plan->outcomes[i].use == LINKS_AGAIN && fatinspect_next_cheapest(alone.fatbin, NULL);
    fatinspect_answer answer = unsettled(alone);
    answer.link_part = counts ? LINK_COUNTS : LINK_REPEATS;
    return answer;
}

static void answer_for_links(struct load_plan *plan, const bool *has_lost)
{
    struct link_question question = question_for(plan, 0, 0);
    FOR_EACH (fatbin, plan->file->fatbins) {
        struct link_place place = place_of_fatbin(plan->links, fatbin);
        if (!place.output_of && !place.input)
            continue;
        const struct link_outcome *outcome = outcome_of(plan, fatbin);
        fatinspect_answer alone = fatinspect_link_choose(question, fatbin);
        fatinspect_answer *answer = answer_of(plan, fatbin);
        bool lost = has_lost[fatinspect_fatbin_index(fatbin)];
        if (place.output_of)
            *answer = answer_for_output(outcome, alone, lost);
        else if (outcome)
            *answer = answer_for_input(outcome, alone, lost);
        else
            *answer = answer_for_open_input(plan, place.input, alone, lost);
        if (place.input && place.input->is_device_runtime)
            answer->link_part = LINK_REPEATS;
    }
}

static bool judge_links(struct load_plan *plan, unsigned flags, fatinspect_error **error)
{
    size_t link_count = plan->links->links.count;
    size_t fatbin_count = plan->file->fatbins.count;
    if (!link_count)
        return true;
    plan->outcomes = calloc(link_count, sizeof *plan->outcomes);
    plan->answers = calloc(fatbin_count, sizeof *plan->answers);
    bool *has_lost = calloc(fatbin_count, sizeof *has_lost);
    bool ok = (plan->outcomes && plan->answers && has_lost) || allocated(NULL, error);
    for (size_t i = 0; ok && i < link_count; i++) {
        struct link_question question = question_for(plan, i, flags);
        ok = fatinspect_link_judge(question, &plan->outcomes[i], error) &&
             fatinspect_link_find_lost(question, &plan->outcomes[i], error);
        FOR_EACH (kernel, plan->outcomes[i].lost)
            has_lost[fatinspect_fatbin_index(kernel->owner)] = true;
    }
    if (ok)
        answer_for_links(plan, has_lost);
    free(has_lost);
    return ok;
}

static bool find_startup_failure(struct load_plan *plan, fatinspect_error **error)
{
    for (size_t i = 0; !plan->startup.fatbin && i < plan->file->fatbins.count; i++)
        if (!fatinspect_startup_consider(
                &plan->startup, plan->links,
                fatinspect_plan_answer(plan, &plan->file->fatbins.items[i]), error))
            return false;
    return true;
}

static bool fill_plan(struct load_plan *plan, unsigned flags, fatinspect_error **error)
{
    bool startup_can_fail;
    if (!(plan->links = fatinspect_file_links(plan->file, error)) ||
        !fatinspect_startup_can_fail(plan->file, &startup_can_fail, error))
        return false;
    if (!plan->links->links.count && !startup_can_fail)
        return true;
    struct question question = {.device = &plan->device, .without = plan->without};
    return fatinspect_read_and_choose_all(plan->file, question, flags, NULL, error) &&
           judge_links(plan, flags, error) &&
           (!startup_can_fail || find_startup_failure(plan, error));
}

struct load_plan *fatinspect_plan_new(const fatinspect_file *file, const fatinspect_device *device,
                                      const struct target *without, unsigned flags,
                                      fatinspect_error **error)
{
    struct load_plan *plan = allocated(calloc(1, sizeof *plan), error);
    if (!plan)
        return NULL;
    *plan = (struct load_plan){file, *device, without};
    if (!fill_plan(plan, flags, error)) {
        fatinspect_plan_free(plan);
        return NULL;
    }
    if (plan->startup.fatbin && plan->answers) {
        for (size_t i = 0; i < file->fatbins.count; i++)
            if (plan->answers[i].fatbin)
                fatinspect_startup_apply(&plan->startup, plan->links, &plan->answers[i]);
        for (size_t i = 0; i < plan->links->links.count; i++)
            fatinspect_startup_apply(&plan->startup, plan->links, &plan->outcomes[i].module);
    }
    return plan;
}

void fatinspect_plan_free(struct load_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; plan->outcomes && i < plan->links->links.count; i++)
        free(plan->outcomes[i].lost.items);
    free(plan->outcomes);
    free(plan->answers);
    free(plan);
}

fatinspect_answer fatinspect_plan_apply(const struct load_plan *plan, fatinspect_answer alone)
{
    const fatinspect_answer *planned = plan->answers ? answer_of(plan, alone.fatbin) : NULL;
    fatinspect_answer answer = alone;
    if (planned && planned->fatbin) {
        /* `alone` may know more of its chosen image than the plan does, having decoded it. */
        bool loads_its_image = planned->image && runs(planned->verdict);
        bool is_whole_module = planned->image && !planned->links_again;
        if (!is_whole_module && !(loads_its_image && alone.blockers))
            answer = *planned;
        answer.device = alone.device;
        answer.damage = alone.damage;
        answer.link_part = planned->link_part;
        answer.links_again = planned->links_again;
    }
    fatinspect_startup_apply(&plan->startup, plan->links, &answer);
    return answer;
}

fatinspect_answer fatinspect_plan_answer(const struct load_plan *plan,
                                         const fatinspect_fatbin *fatbin)
{
    return fatinspect_plan_apply(plan, fatinspect_choose((struct question){
                                           fatbin, &plan->device, .without = plan->without}));
}

struct linked_kernel fatinspect_plan_kernel(const struct load_plan *plan,
                                            const fatinspect_fatbin *fatbin, const char *name)
{
    const fatinspect_answer *own = plan->answers ? answer_of(plan, fatbin) : NULL;
    if (!own || !own->fatbin)
        return (struct linked_kernel){NULL, true};
    bool counts = own->link_part == LINK_COUNTS;
    const struct link_outcome *outcome = outcome_of(plan, fatbin);
    if (!outcome)
        return (struct linked_kernel){own, counts};
    const struct lost_kernel *lost = fatinspect_link_lost_kernel(outcome, name, fatbin);
    if (lost) /* an owner that has only LTO-IR cannot list it */
        return (struct linked_kernel){
            answer_of(plan, lost->owner),
            counts && (lost->owner == fatbin || !fatinspect_next_cheapest(lost->owner, NULL))};
    bool is_loaded =
        outcome->use == LINKS_AGAIN ? own->image != NULL : fatbin == outcome->module.fatbin;
    counts &= outcome->use != LOADS_NOTHING || !fatinspect_link_has_runtime_kernel(outcome, name);
    return (struct linked_kernel){is_loaded ? NULL : &outcome->module, counts && is_loaded};
}

bool fatinspect_plan_may_lose_kernels(const struct load_plan *plan, const fatinspect_fatbin *fatbin)
{
    if (!plan->answers || !answer_of(plan, fatbin)->fatbin)
        return false;
    const struct link_outcome *outcome = outcome_of(plan, fatbin);
    return !outcome || outcome->lost.count || !runs(outcome->module.verdict);
}
