#include "core/kernel/works.h"

#include "core/index/fatbin_kernels.h"
#include "core/kernel/intent.h"

static bool is_embedded_ptx(const fatinspect_fatbin *fatbin)
{
    bool is_ptx = fatbin->role == FATINSPECT_ROLE_EMBEDDED;
    for (size_t i = 0; is_ptx && i < fatbin->image_count; i++)
        is_ptx = fatbin->images[i].target.kind == FATINSPECT_KIND_PTX;
    return is_ptx;
}

/*
 * Host code keeps some PTX in its data as a fallback, or to compile when it is asked to. No build
 * has machine code for that, so it counts as JIT only where it is much of the file.
 */
static bool has_little_embedded_ptx(const struct file_answer *whole)
{
    size_t counts[2] = {0};
    FOR_EACH (fatbin, whole->file->fatbins)
        if (decides(whole, fatbin))
            counts[is_embedded_ptx(fatbin)]++;
    return counts[true] < counts[false] && (whole->verdicts >> FATINSPECT_VERDICT_NATIVE & 1);
}

static struct fitness plus(struct fitness sum, const fatinspect_answer *part, bool is_fallback)
{
    if (part->verdict == FATINSPECT_VERDICT_JIT && !is_fallback)
        sum.works = FATINSPECT_WORKS_AFTER_JIT;
    else if (sum.works == FATINSPECT_WORKS_NOT_NEEDED)
        sum.works = FATINSPECT_WORKS_YES;
    sum.oldest_driver = MAX(sum.oldest_driver, part->oldest_driver);
    return sum;
}

/* As for the verdict, a fatbin is decoded only if it would change the sum. */
static bool add_up_running_code(const fatinspect_answer *answer, struct decoder *decoder,
                                fatinspect_error **error)
{
    struct file_answer *whole = answer->whole;
    struct fitness sum = {FATINSPECT_WORKS_NOT_NEEDED, whole->toolkit_floor, answer->jit_size};
    /* nvcc gives even a source with only host code a fatbin, which no program asks for. */
    bool is_idle = !whole->has_kernels && whole->file->machine && !is_object(whole->file);
    bool has_fallbacks = answer->jit_size && has_little_embedded_ptx(whole);
    for (size_t i = 0; i < whole->file->fatbins.count; i++) {
        const fatinspect_fatbin *fatbin = whole->file->found->by_cost[i].fatbin;
        const fatinspect_answer *part = &whole->fatbins[fatinspect_fatbin_index(fatbin)];
        bool is_spare =
            part->verdict == FATINSPECT_VERDICT_JIT && (whole->has_spare_ptx || is_idle);
        if (!runs(part->verdict) || !decides(whole, fatbin) || is_spare)
            continue;
        bool is_fallback = has_fallbacks && is_embedded_ptx(fatbin);
        sum.jit_size -= is_fallback ? part->jit_size : 0;
        struct fitness next = plus(sum, part, is_fallback);
        bool counts = next.works != sum.works || next.oldest_driver != sum.oldest_driver;
        if (counts && whole->has_kernels &&
            !fatinspect_fatbin_has_kernels(fatbin, decoder, &counts, error))
            return false;
        sum = counts ? next : sum;
    }
    whole->running = sum;
    return true;
}

fatinspect_answer *fatinspect_answer_from_verdict(fatinspect_answer *answer,
                                                  fatinspect_error **error)
{
    struct decoder decoder = {0};
    bool ok = answer && fatinspect_decide_intent(answer, error) &&
              (!runs_in_part(answer) || add_up_running_code(answer, &decoder, error));
    fatinspect_decoder_release(&decoder);
    if (ok)
        return answer;
    fatinspect_answer_free(answer);
    return NULL;
}

fatinspect_answer *fatinspect_file_answer(const fatinspect_file *file,
                                          const fatinspect_device *device, unsigned flags,
                                          fatinspect_error **error)
{
    return fatinspect_answer_from_verdict(fatinspect_file_verdict(file, device, flags, error),
                                          error);
}

bool fatinspect_leave_out_intended_gaps(fatinspect_answer *copy, fatinspect_error **error)
{
    if (!copy->whole || !(copy->blockers & DRIVER_BLOCKERS) || !(copy->blockers & LACK_OF_CODE))
        return true;
    fatinspect_device device = *copy->device;
    device.driver = (struct driver){0};
    fatinspect_answer *ideal = fatinspect_file_answer(copy->whole->file, &device, 0, error);
    if (!ideal)
        return false;
    if (does_work(fatinspect_answer_works(ideal))) {
        copy->blockers &= DRIVER_BLOCKERS;
        copy->oldest_driver = fatinspect_answer_works_from(ideal);
        copy->driver_helps = fatinspect_newer_driver_lifts(copy);
    }
    fatinspect_answer_free(ideal);
    return true;
}

struct fitness fatinspect_fitness_of(const fatinspect_answer *answer)
{
    struct fitness running = {FATINSPECT_WORKS_NOT_NEEDED, .jit_size = answer->jit_size};
    if (answer->intent == FATINSPECT_INTENT_FAULT ||
        (!answer->intent && answer->verdict == FATINSPECT_VERDICT_NONE))
        return (struct fitness){FATINSPECT_WORKS_NO, .intent = answer->intent};
    if (!runs(answer->verdict) && !is_intended(answer))
        return UNSURE_FITNESS;
    if (answer->whole && runs_in_part(answer))
        running = answer->whole->running;
    else if (runs(answer->verdict))
        running = plus(running, answer, false);
    running.jit_size = running.works == FATINSPECT_WORKS_AFTER_JIT ? running.jit_size : 0;
    running.oldest_driver = does_work(running.works) ? running.oldest_driver : 0;
    running.intent = answer->intent;
    return running;
}

fatinspect_works fatinspect_answer_works(const fatinspect_answer *answer)
{
    return fatinspect_fitness_of(answer).works;
}

unsigned fatinspect_answer_works_from(const fatinspect_answer *answer)
{
    return fatinspect_fitness_of(answer).oldest_driver;
}

fatinspect_works fatinspect_works_worse(fatinspect_works first, fatinspect_works second)
{
    static const fatinspect_works worst_first[] = {FATINSPECT_WORKS_NO, FATINSPECT_WORKS_UNSURE,
                                                   FATINSPECT_WORKS_AFTER_JIT,
                                                   FATINSPECT_WORKS_YES};
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        if (first == worst_first[i] || second == worst_first[i])
            return worst_first[i];
    return FATINSPECT_WORKS_NOT_NEEDED;
}

const char *fatinspect_works_name(fatinspect_works works)
{
    static const char *const names[] = {"unsure", "no", "not-needed", "after-jit", "yes"};
    return NAME_IN(names, works);
}
