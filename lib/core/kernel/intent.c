#include "core/kernel/intent.h"

#include "core/image/instructions.h"
#include "core/index/fatbin_kernels.h"
#include "core/index/target_set.h"
#include "core/kernel/bundle.h"
#include "core/kernel/signs.h"
#include "core/verdict/evidence.h"

#include <stdlib.h>

#define EVIDENCE(name) FATINSPECT_EVIDENCE_##name

/* A fatbin that does not run, and has kernels. */
struct failure {
    fatinspect_answer *answer;
    const struct traits *traits; /* NULL unless it is being weighed */
    uint64_t component;          /* its targets and namespace; 0 if that is not its own */
};

struct hearing {
    fatinspect_answer *answer; /* for the file */
    const fatinspect_file *file;
    const struct census *census;
    ARRAY(struct failure) failures;
    struct decoder decoder;
};

/*
 * How code is compressed is no matter where none of it suits the GPU. Code that the GPU may or may
 * not take is weighed as if it did not, since it is harmless either way if its gap is intended.
 */
static bool only_lacks_code(const fatinspect_answer *answer)
{
    const reason_set lack = LACK_OF_CODE | BLOCKER(RULE_UNSETTLED);
    return (answer->blockers & lack) && !(answer->blockers & ~(lack | BLOCKER(ZSTD_UNSUPPORTED)));
}

/* Whether the host code may well know that this code does not load, and never ask for it. */
static bool may_be_avoided(const fatinspect_answer *answer, fatinspect_evidence evidence)
{
    if (!answer->fatbin || answer->fatbin->role != FATINSPECT_ROLE_EMBEDDED ||
        (answer->blockers & HOST_BLOCKERS))
        return false;
    bool is_linked_in =
        is_borrowed(answer->fatbin) && !fatinspect_nvidia_library(answer->fatbin->file);
    return is_linked_in || evidence == EVIDENCE(HOLE) || evidence == EVIDENCE(CEILING);
}

static void settle(fatinspect_answer *answer, fatinspect_evidence evidence)
{
    bool is_unsure =
        answer->verdict == FATINSPECT_VERDICT_UNKNOWN || may_be_avoided(answer, evidence);
    if (is_unsure && fatinspect_intent_of(evidence) == FATINSPECT_INTENT_FAULT)
        evidence = EVIDENCE(NONE);
    answer->evidence = evidence;
    answer->intent = fatinspect_intent_of(evidence);
}

static fatinspect_evidence place_among_archs(const fatinspect_answer *answer)
{
    struct arch_range built = fatinspect_fatbin_archs(answer->fatbin);
    if (answer->device->arch < built.first)
        return EVIDENCE(NONE);
    return answer->device->arch < built.last ? EVIDENCE(HOLE) : EVIDENCE(CEILING);
}

/* ---- NVIDIA's libraries ---- */

static bool hear_nvidia_library(struct hearing *hearing, const struct known_library *library,
                                fatinspect_error **error)
{
    struct file_answer *whole = hearing->answer->whole;
    bool has_machine_code = fatinspect_census_has(hearing->census, MARK_LIBRARY, library->name);
    /* A file of embedded code, as cuFFT is, picks from it and compiles PTX by design. */
    bool serves = has_machine_code || (whole->counts_borrowed && runs_in_part(hearing->answer));
    bool may_serve = fatinspect_general_code_verdict(whole) == FATINSPECT_VERDICT_JIT;
    bool is_spare = false;
    if (!has_machine_code && library->is_optional &&
        !fatinspect_scan_has_running_code(hearing->answer, &is_spare, error))
        return false;
    whole->has_spare_ptx =
        has_machine_code || is_spare ||
        (whole->counts_borrowed && (whole->verdicts >> FATINSPECT_VERDICT_NATIVE & 1));
    FOR_EACH (failure, hearing->failures) {
        fatinspect_answer *answer = failure->answer;
        if (library->essential_word &&
            !(failure->traits = fatinspect_fatbin_traits(answer->fatbin, &hearing->decoder, error)))
            return false;
        /* By NVIDIA's "Minor Version Compatibility", they run on all drivers of their major. */
        bool is_spare_ptx = whole->has_spare_ptx && answer->blockers == BLOCKER(PTX_TOO_NEW);
        if (!only_lacks_code(answer) && !is_spare_ptx)
            settle(answer, EVIDENCE(BLOCKED));
        else if (failure->traits && failure->traits->is_essential)
            settle(answer, EVIDENCE(ESSENTIAL_KERNELS));
        else if (serves || is_spare)
            settle(answer, serves ? EVIDENCE(NVIDIA_LIBRARY) : EVIDENCE(OPTIONAL_PART));
        else if (may_serve && place_among_archs(answer) == EVIDENCE(CEILING))
            settle(answer, EVIDENCE(NONE)); /* its PTX is there for such newer GPUs */
        else
            settle(answer, EVIDENCE(MOST_KERNELS));
    }
    return true;
}

/* ---- All other code ---- */

/* Builds for different CUDA versions may differ in a few kernels. */
static bool has_alternative_build(struct hearing *hearing, bool *has, fatinspect_error **error)
{
    *has = false;
    if (!hearing->census->own_code_runs ||
        !fatinspect_census_has_variant(hearing->census, hearing->file))
        return true;
    size_t families = 0;
    size_t running = 0;
    FOR_EACH (failure, hearing->failures) {
        const struct traits *traits =
            fatinspect_fatbin_traits(failure->answer->fatbin, &hearing->decoder, error);
        if (!traits)
            return false;
        families += traits->family_count;
        for (size_t i = 0; i < traits->family_count; i++)
            running += fatinspect_census_find(hearing->census, MARK_FAMILY,
                                              traits->hashes[traits->kernel_count + i]) != NULL;
    }
    /* A file that runs in part is among the builds that run, so it must not excuse itself. */
    *has = hearing->answer->verdict == FATINSPECT_VERDICT_NONE && 2 * running > families;
    return true;
}

static bool weigh(struct hearing *hearing, struct failure *failure, fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = failure->answer->fatbin;
    const struct traits *traits = fatinspect_fatbin_traits(fatbin, &hearing->decoder, error);
    fatinspect_evidence evidence = EVIDENCE(ESSENTIAL_KERNELS);
    if (!traits ||
        (!traits->is_essential && !fatinspect_find_sign(fatbin, traits, hearing->census,
                                                        &hearing->decoder, &evidence, error)))
        return false;
    settle(failure->answer, evidence);
    failure->traits = traits;
    if (traits->scope && !fatinspect_census_find(hearing->census, MARK_SCOPE, traits->scope))
        failure->component = traits->scope ^ fatinspect_targets_hash(fatbin);
    return true;
}

/* The host code can take another embedded copy in the place of one that the driver refuses. */
static bool weigh_blocked(struct hearing *hearing, fatinspect_answer *answer,
                          fatinspect_error **error)
{
    const fatinspect_fatbin *fatbin = answer->fatbin;
    const struct traits *traits = NULL;
    if (fatbin->role == FATINSPECT_ROLE_EMBEDDED && !(answer->blockers & ~DRIVER_BLOCKERS) &&
        !(traits = fatinspect_fatbin_traits(fatbin, &hearing->decoder, error)))
        return false;
    bool has_twins = traits && fatinspect_has_stand_ins(fatbin, traits, hearing->census);
    settle(answer, has_twins ? EVIDENCE(SAME_KERNELS) : EVIDENCE(BLOCKED));
    return true;
}

static bool is_open(const struct failure *failure)
{
    return failure->traits && failure->answer->evidence == EVIDENCE(NONE);
}

static int compare_components(const void *first, const void *second)
{
    const struct failure *a = first;
    const struct failure *b = second;
    int order = ORDER(a->component, b->component);
    return order ? order : ORDER(a->answer, b->answer);
}

/* A namespace with no kernel for this GPU, and most for others, is for others as a whole. */
static void excuse_components(struct hearing *hearing)
{
    SORT(hearing->failures, compare_components);
    struct failure *all = hearing->failures.items;
    for (size_t start = 0, end = 0; start < hearing->failures.count; start = end) {
        size_t kernels[2] = {0}; /* those that are not intended, and those that are */
        for (; end < hearing->failures.count && all[end].component == all[start].component; end++)
            if (all[end].component)
                kernels[is_intended(all[end].answer)] += all[end].traits->kernel_count;
        for (size_t i = start; kernels[true] > kernels[false] && i < end; i++)
            if (is_open(&all[i]))
                settle(all[i].answer, EVIDENCE(SAME_COMPONENT));
    }
}

/*
 * A file of which nothing runs, and which is mostly for other GPUs. If no running code links it, it
 * is enough that its kernels are for newer GPUs and use tensor cores, as accelerators do.
 */
static bool is_optional_part(struct hearing *hearing, bool *is_optional, fatinspect_error **error)
{
    const char *soname = hearing->file->layout.linkage.soname;
    bool is_linked = fatinspect_census_has(hearing->census, MARK_NEEDED,
                                           soname ? soname : base_name(hearing->file->inner_path));
    size_t kernels[2] = {0}; /* those that are not for other GPUs, and those that are */
    FOR_EACH (failure, hearing->failures) {
        const fatinspect_answer *answer = failure->answer;
        unsigned needed = 0;
        if (is_open(failure) && !is_linked && !place_among_archs(answer) &&
            !fatinspect_fatbin_needed_arch(answer->fatbin, &hearing->decoder, &needed, error))
            return false;
        if (failure->traits)
            kernels[is_intended(answer) || needed >= FIRST_WITH_TENSOR_CORES] +=
                failure->traits->kernel_count;
    }
    *is_optional = kernels[true] > kernels[false];
    return true;
}

static bool settle_the_rest(struct hearing *hearing, fatinspect_error **error)
{
    bool is_optional = false;
    if (hearing->answer->verdict == FATINSPECT_VERDICT_NONE &&
        !is_optional_part(hearing, &is_optional, error))
        return false;
    size_t unexplained = 0;
    FOR_EACH (failure, hearing->failures)
        unexplained += is_open(failure) ? failure->traits->kernel_count : 0;
    bool is_most = 2 * unexplained > hearing->census->kernel_count;
    FOR_EACH (failure, hearing->failures)
        if (is_open(failure))
            settle(failure->answer, is_optional ? EVIDENCE(OPTIONAL_PART)
                                    : is_most   ? EVIDENCE(MOST_KERNELS)
                                                : place_among_archs(failure->answer));
    return true;
}

static bool hear_own_code(struct hearing *hearing, fatinspect_error **error)
{
    bool has_alternative;
    if (!has_alternative_build(hearing, &has_alternative, error))
        return false;
    FOR_EACH (failure, hearing->failures) {
        bool ok = true;
        if (has_alternative)
            settle(failure->answer, EVIDENCE(ALTERNATIVE_BUILD));
        else if (!only_lacks_code(failure->answer))
            ok = weigh_blocked(hearing, failure->answer, error);
        else if (hearing->census->mostly_fails)
            settle(failure->answer, EVIDENCE(MOST_KERNELS));
        else
            ok = weigh(hearing, failure, error);
        if (!ok)
            return false;
    }
    if (hearing->census->mostly_fails)
        return true; /* nothing was left open */
    excuse_components(hearing);
    if (!settle_the_rest(hearing, error))
        return false;
    /* Authors who never built for this GPU had no reason to keep it away from any kernel. */
    FOR_EACH (failure, hearing->failures)
        if (hearing->census->was_for_others && failure->traits && failure->traits->kernel_count &&
            is_intended(failure->answer))
            settle(failure->answer, EVIDENCE(NONE));
    return true;
}

/* ---- Slimmed files ---- */

/* The evidence went with the images, so the mark keeps what it was for each GPU that they serve. */
static void heed_slim_mark(struct hearing *hearing)
{
    const struct slim_mark *mark = hearing->file->slim_mark;
    FOR_EACH (failure, hearing->failures) {
        fatinspect_answer *answer = failure->answer;
        const uint8_t *row = slim_row_of(answer->fatbin);
        if (!only_lacks_code(answer))
            continue;
        if (is_slimmed_for_others(hearing->file, answer->device->arch)) {
            if (!row || has_lost_images(answer->fatbin))
                settle(answer, EVIDENCE(SLIMMED));
        } else if (row) {
            fatinspect_evidence before = row[1 + mark_column(mark, answer->device->arch)] - 1U;
            if (fatinspect_evidence_name(before))
                settle(answer, before);
        } else if (!answer->fatbin->image_count) {
            settle(answer, EVIDENCE(NONE));
        }
    }
}

/* ---- The file ---- */

/* Where nothing runs, it would take long to tell which fatbins have kernels, and change nothing. */
static bool gather_failures(struct hearing *hearing, fatinspect_error **error)
{
    struct file_answer *whole = hearing->answer->whole;
    bool takes_all = fatinspect_nvidia_library(hearing->file) || hearing->census->mostly_fails;
    for (size_t i = 0; i < hearing->file->fatbins.count; i++) {
        fatinspect_answer *answer = &whole->fatbins[i];
        bool counts = decides(whole, answer->fatbin) && !runs(answer->verdict);
        if ((counts && !takes_all &&
             !fatinspect_fatbin_has_kernels(answer->fatbin, &hearing->decoder, &counts, error)) ||
            (counts && !PUSH(hearing->failures, (struct failure){answer}, error)))
            return false;
    }
    return true;
}

static int gravity(const fatinspect_answer *answer)
{
    return 2 * (int)answer->intent - is_excused(answer);
}

bool fatinspect_intent_sum_up(fatinspect_answer *file, struct decoder *decoder,
                              fatinspect_error **error)
{
    const struct file_answer *whole = file->whole;
    const fatinspect_answer *example = &whole->fatbins[fatinspect_fatbin_index(file->fatbin)];
    const fatinspect_answer *worst = example->intent ? example : NULL;
    for (size_t i = 0; i < whole->file->fatbins.count; i++) {
        const fatinspect_answer *answer = &whole->fatbins[i];
        bool counts = answer->intent && (!worst || gravity(answer) > gravity(worst));
        if (counts && !fatinspect_fatbin_has_kernels(answer->fatbin, decoder, &counts, error))
            return false;
        worst = counts ? answer : worst;
    }
    file->intent = worst ? worst->intent : FATINSPECT_INTENT_UNDECIDED;
    file->evidence = worst ? worst->evidence : EVIDENCE(NONE);
    if (worst && worst != example && file->verdict != FATINSPECT_VERDICT_UNKNOWN) {
        file->fatbin = worst->fatbin;
        file->reason = worst->reason;
        file->cuda_error = worst->cuda_error;
    }
    return true;
}

static void settle_without_kernels(fatinspect_answer *answer)
{
    bool is_loose = !answer->whole->file->machine && only_lacks_code(answer);
    bool is_harmless =
        is_loose || answer->reason == FATINSPECT_REASON_NO_KERNELS ||
        answer->reason == FATINSPECT_REASON_NOT_FOR_DRIVER ||
        (fatinspect_nvidia_library(answer->whole->file) && !(answer->blockers & HOST_BLOCKERS));
    settle(answer, is_harmless ? EVIDENCE(NO_KERNELS) : EVIDENCE(BLOCKED));
    for (size_t i = 0; i < answer->whole->file->fatbins.count; i++) {
        fatinspect_answer *part = &answer->whole->fatbins[i];
        if (decides(answer->whole, part->fatbin) && !runs(part->verdict))
            settle(part, answer->evidence);
    }
}

bool fatinspect_decide_intent(fatinspect_answer *answer, fatinspect_error **error)
{
    const fatinspect_file *file = answer->whole->file;
    if (answer->verdict == FATINSPECT_VERDICT_NATIVE || !file->fatbins.count)
        return true;
    const struct known_library *library = fatinspect_nvidia_library(file);
    if (runs(answer->verdict) && !(library && answer->whole->has_kernels))
        return true;
    if (!answer->whole->has_kernels || !answer->fatbin) {
        settle_without_kernels(answer);
        return true;
    }
    struct census *census = fatinspect_census_around(answer, error);
    struct hearing hearing = {answer, file, census};
    bool ok =
        census && (runs(answer->verdict) || gather_failures(&hearing, error)) &&
        (library ? hear_nvidia_library(&hearing, library, error) : hear_own_code(&hearing, error));
    if (ok && file->slim_mark)
        heed_slim_mark(&hearing);
    ok = ok && (runs(answer->verdict) || fatinspect_intent_sum_up(answer, &hearing.decoder, error));
    if (!file->bundle)
        free(census);
    free(hearing.failures.items);
    fatinspect_decoder_release(&hearing.decoder);
    return ok;
}
