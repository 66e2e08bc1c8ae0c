/*
 * Computes a file's verdict from its fatbins that hold kernels. Finding out whether a fatbin has
 * kernels needs decoding, so that is done only if it could change the result, cheapest first.
 */
#include "core/base/options.h"
#include "core/base/pool.h"
#include "core/index/fatbin_kernels.h"
#include "core/index/toolkit.h"
#include "core/verdict/answer.h"
#include "core/verdict/toolkits.h"

#include <stdlib.h>

struct tally {
    struct file_answer *whole;
    ARRAY(fatinspect_answer *) candidates; /* of the fatbins that decide, the cheapest first */
    struct decoder decoder;
};

/* What the fatbins with kernels add up to. */
struct sum {
    unsigned verdicts; /* a bit for each that occurs */
    reason_set reasons, blockers;
    unsigned oldest_driver, ptx_version, toolkit;
    bool driver_helps, links_again;
};

struct inspecting {
    struct file_answer *whole;
    struct progress progress;
};

#define BIT(verdict) (1U << FATINSPECT_VERDICT_##verdict)

/* Each task works on its own answer in place. */
static void *inspect_one(void *context, void *decoder, size_t index, fatinspect_error **error)
{
    struct inspecting *job = context;
    fatinspect_answer *answer = &job->whole->fatbins[index];
    struct question question = {.fatbin = answer->fatbin, .device = answer->device};
    if (!fatinspect_answer_inspect(answer, question, decoder, error))
        return NULL;
    fatinspect_progress_add(&job->progress, 1);
    return answer;
}

static uint64_t weigh_one(void *context, size_t index)
{
    const fatinspect_image *image = ((struct inspecting *)context)->whole->fatbins[index].image;
    return image ? bytes_to_decode(image) : 0;
}

static bool inspect_all(struct file_answer *whole, fatinspect_error **error)
{
    size_t count = whole->file->fatbins.count;
    struct inspecting context = {whole, PROGRESS(&whole->file->options, "decoding", count)};
    struct pool_job job = {
        .count = count,
        .context = &context,
        .work = inspect_one,
        .scratch_size = sizeof(struct decoder),
        .release_scratch = fatinspect_decoder_release,
        .backlog = count,
        .weigh = weigh_one,
        .progress = &context.progress,
    };
    return fatinspect_pool_run(&job, error);
}

static bool gather(struct tally *tally, unsigned roles, fatinspect_error **error)
{
    struct file_answer *whole = tally->whole;
    whole->roles = roles;
    tally->candidates.count = 0;
    for (size_t i = 0; i < whole->file->fatbins.count; i++) {
        const fatinspect_fatbin *fatbin = whole->file->found->by_cost[i].fatbin;
        fatinspect_answer *candidate = &whole->fatbins[fatbin - whole->file->fatbins.items];
        if (decides(whole, fatbin) && !PUSH(tally->candidates, candidate, error))
            return false;
    }

    FOR_EACH (candidate, tally->candidates)
        if (!whole->has_kernels &&
            !fatinspect_fatbin_has_kernels((*candidate)->fatbin, &tally->decoder,
                                           &whole->has_kernels, error))
            return false;
    return true;
}

static bool settle_roles(struct tally *tally, fatinspect_error **error)
{
    struct file_answer *whole = tally->whole;
    const unsigned embedded = 1U << FATINSPECT_ROLE_EMBEDDED;
    if (!fatinspect_find_borrowed_code(whole->file, &tally->decoder, error) ||
        !gather(tally, own_roles(whole->file) | embedded, error))
        return false;
    whole->counts_borrowed = !whole->has_kernels;
    if (!whole->has_kernels && !gather(tally, embedded, error))
        return false;
    /* With no kernel anywhere, what there is must decide for the file. */
    return whole->has_kernels || (gather(tally, own_roles(whole->file), error) &&
                                  (tally->candidates.count || gather(tally, embedded, error)));
}

static bool counts(struct tally *tally, const fatinspect_answer *answer, bool *does,
                   fatinspect_error **error)
{
    *does = true;
    return !tally->whole->has_kernels ||
           fatinspect_fatbin_has_kernels(answer->fatbin, &tally->decoder, does, error);
}

static struct sum plus(struct sum sum, const fatinspect_answer *answer)
{
    sum.verdicts |= 1U << answer->verdict;
    sum.reasons |= REASON_BIT(answer->reason);
    sum.blockers |= answer->blockers;
    sum.oldest_driver = MAX(sum.oldest_driver, answer->oldest_driver);
    sum.ptx_version = MAX(sum.ptx_version, answer->ptx_version);
    sum.toolkit = MAX(sum.toolkit, answer->toolkit);
    sum.driver_helps |= answer->driver_helps;
    sum.links_again |= answer->links_again && runs(answer->verdict);
    return sum;
}

static bool same_sum(struct sum a, struct sum b)
{
    return a.verdicts == b.verdicts && a.reasons == b.reasons && a.blockers == b.blockers &&
           a.oldest_driver == b.oldest_driver && a.ptx_version == b.ptx_version &&
           a.toolkit == b.toolkit && a.driver_helps == b.driver_helps &&
           a.links_again == b.links_again;
}

/* The fatbin whose answer ranks highest shows best what is wrong with the file. */
static int severity_rank(const fatinspect_answer *answer)
{
    static const int ranks[] = {[FATINSPECT_VERDICT_NATIVE] = 0,
                                [FATINSPECT_VERDICT_JIT] = 1,
                                [FATINSPECT_VERDICT_UNKNOWN] = 2,
                                [FATINSPECT_VERDICT_NONE] = 4};
    bool fails_for_another = answer->reason == FATINSPECT_REASON_STARTUP_FAILS;
    return ranks[answer->verdict] - fails_for_another;
}

static bool add_up(struct tally *tally, struct sum *sum, const fatinspect_answer **example,
                   fatinspect_error **error)
{
    *sum = (struct sum){0};
    *example = NULL;
    FOR_EACH (candidate, tally->candidates) {
        struct sum next = plus(*sum, *candidate);
        bool does;
        if (same_sum(next, *sum))
            continue;
        if (!counts(tally, *candidate, &does, error))
            return false;
        if (!does)
            continue;
        *sum = next;
        if (!*example || severity_rank(*candidate) > severity_rank(*example))
            *example = *candidate;
    }
    return true;
}

static fatinspect_verdict verdict_of(unsigned verdicts)
{
    if ((verdicts & BIT(NONE)) && (verdicts & (BIT(NATIVE) | BIT(JIT))))
        return FATINSPECT_VERDICT_PARTIAL;
    if (verdicts & BIT(UNKNOWN))
        return FATINSPECT_VERDICT_UNKNOWN;
    if (verdicts & BIT(NONE))
        return FATINSPECT_VERDICT_NONE;
    return verdicts & BIT(JIT) ? FATINSPECT_VERDICT_JIT : FATINSPECT_VERDICT_NATIVE;
}

static bool conclude(fatinspect_answer *answer, struct tally *tally, fatinspect_error **error)
{
    struct sum sum;
    const fatinspect_answer *example;
    if (!settle_roles(tally, error) || !add_up(tally, &sum, &example, error))
        return false;
    if (!example) { /* a linked file with nothing but linker input */
        fatinspect_answer_block(answer, BLOCKER(NEEDS_LINKING));
        return true;
    }
    /* nvcc gives even host-only sources a fatbin, which a program may never ask the driver for. */
    if (!tally->whole->has_kernels && tally->whole->file->machine &&
        !is_object(tally->whole->file) && sum.blockers == BLOCKER(NO_IMAGE)) {
        fatinspect_answer_block(answer, BLOCKER(NO_KERNELS));
        return true;
    }

    tally->whole->verdicts = sum.verdicts;
    answer->fatbin = example->fatbin;
    answer->image = example->image;
    answer->undefined_symbol = example->undefined_symbol;
    answer->link_part = example->link_part;
    answer->links_again = sum.links_again || example->links_again;
    answer->verdict = verdict_of(sum.verdicts);
    if (answer->verdict == FATINSPECT_VERDICT_UNKNOWN && example->verdict != answer->verdict) {
        fatinspect_answer_block(answer, sum.blockers & DOUBTS);
    } else {
        answer->reason = example->reason;
        answer->cuda_error = example->cuda_error;
    }
    answer->blockers = sum.blockers;
    answer->oldest_driver = sum.oldest_driver;
    answer->ptx_version = sum.ptx_version;
    answer->toolkit = sum.toolkit;
    answer->driver_helps = sum.driver_helps;
    FOR_EACH (fatbin, tally->whole->file->fatbins) {
        const fatinspect_answer *part = &tally->whole->fatbins[fatinspect_fatbin_index(fatbin)];
        bool is_input =
            part->link_part != NOT_IN_LINK && fatbin->role == FATINSPECT_ROLE_RELOCATABLE;
        if (part->image && part->unread_cubin && decides(tally->whole, fatbin))
            answer->unread_cubin = part->unread_cubin;
        tally->whole->counts_link_inputs |= is_input && decides(tally->whole, fatbin);
        tally->whole->counts_embedded |=
            fatbin->role == FATINSPECT_ROLE_EMBEDDED && decides(tally->whole, fatbin);
        if ((sum.verdicts & BIT(JIT)) && (is_input || decides(tally->whole, fatbin)))
            answer->jit_size += part->jit_size;
    }
    return true;
}

/* Where cubins were left unread, the toolkit that the file shows still sets a floor. */
static bool heed_known_toolkit(fatinspect_answer *answer, fatinspect_error **error)
{
    unsigned toolkit = 0;
    bool is_exact;
    bool has_floor = answer->unread_cubin && answer->oldest_driver;
    if ((has_floor || (!answer->toolkit && (answer->blockers & BLOCKER(NO_IMAGE)))) &&
        !fatinspect_file_quick_toolkit(answer->whole->file, &toolkit, &is_exact, error))
        return false;
    answer->toolkit = answer->toolkit ? answer->toolkit : toolkit;
    answer->whole->toolkit_floor = has_floor ? fatinspect_toolkit_floor(toolkit) : 0;
    answer->oldest_driver = MAX(answer->oldest_driver, answer->whole->toolkit_floor);
    return true;
}

/*
 * A file that registers a fatbin is linked with the CUDA runtime of its toolkit, which refuses a
 * driver that is too old. Its embedded code then cannot run either, whichever toolkit made that.
 */
static bool heed_runtime(struct file_answer *whole, fatinspect_error **error)
{
    const fatinspect_file *file = whole->file;
    unsigned toolkit = 0;
    bool is_exact;
    bool is_known = !has_registered_code(file);
    for (size_t i = 0; i < file->fatbins.count; i++) {
        fatinspect_answer *part = &whole->fatbins[i];
        if (part->fatbin->role != FATINSPECT_ROLE_EMBEDDED)
            continue;
        if (!is_known && !fatinspect_file_quick_toolkit(file, &toolkit, &is_exact, error))
            return false;
        is_known = true;
        if (fatinspect_toolkit_floor(toolkit) <= fatinspect_toolkit_floor(part->toolkit))
            continue;
        part->toolkit = toolkit;
        fatinspect_answer_require(part, fatinspect_toolkit_floor(toolkit),
                                  BLOCKER(TOOLKIT_TOO_NEW));
        part->oldest_driver = part->image ? part->oldest_driver : 0;
        part->driver_helps = part->image && fatinspect_newer_driver_lifts(part);
    }
    return true;
}

static bool judge_file(fatinspect_answer *answer, unsigned flags, fatinspect_error **error)
{
    struct file_answer *whole = answer->whole;
    const fatinspect_file *file = whole->file;
    if (!file->fatbins.count) {
        fatinspect_answer_block(answer,
                                file->error ? BLOCKER(FILE_NOT_READ) : BLOCKER(NO_GPU_CODE));
        return true;
    }
    whole->fatbins = allocated(calloc(file->fatbins.count, sizeof *whole->fatbins), error);
    if (!whole->fatbins ||
        !fatinspect_read_and_choose_all(file, (struct question){.device = answer->device}, flags,
                                        whole->fatbins, error) ||
        !(whole->plan = fatinspect_plan_new(file, answer->device, NULL, flags, error)))
        return false;
    if ((flags & FATINSPECT_DEEP) && !inspect_all(whole, error))
        return false;
    for (size_t i = 0; i < file->fatbins.count; i++) {
        const fatinspect_answer *alone = &whole->fatbins[i];
        if (alone->image && alone->unread_cubin &&
            fatinspect_link_of(whole->plan->links, alone->fatbin))
            answer->unread_cubin = alone->unread_cubin;
        if (!plan_is_empty(whole->plan))
            whole->fatbins[i] = fatinspect_plan_apply(whole->plan, *alone);
        answer->damage = answer->damage ? answer->damage : whole->fatbins[i].damage;
    }

    struct tally tally = {.whole = whole};
    bool ok = heed_runtime(whole, error) && conclude(answer, &tally, error) &&
              heed_known_toolkit(answer, error);
    free(tally.candidates.items);
    fatinspect_decoder_release(&tally.decoder);
    return ok;
}

fatinspect_answer *fatinspect_file_verdict(const fatinspect_file *file,
                                           const fatinspect_device *device, unsigned flags,
                                           fatinspect_error **error)
{
    if (flags & FATINSPECT_DEEP)
        flags &= ~(unsigned)FATINSPECT_QUICK;
    if (!given(file && device, error) ||
        !fatinspect_flags_check(flags, FATINSPECT_DEEP | FATINSPECT_QUICK, error))
        return NULL;
    fatinspect_answer *answer = fatinspect_answer_own((fatinspect_answer){.device = device}, error);
    if (answer && (answer->whole = allocated(calloc(1, sizeof *answer->whole), error))) {
        answer->whole->file = file;
        if (judge_file(answer, flags, error))
            return answer;
    }
    fatinspect_answer_free(answer);
    return NULL;
}

bool fatinspect_driver_needed_on(const fatinspect_file *file, unsigned arch, unsigned *driver,
                                 fatinspect_error **error)
{
    fatinspect_device device = fatinspect_device_of_arch(arch, NULL);
    fatinspect_answer *answer = fatinspect_file_verdict(file, &device, 0, error);
    if (!answer)
        return false;
    *driver = driver_needed(answer);
    fatinspect_answer_free(answer);
    return true;
}
