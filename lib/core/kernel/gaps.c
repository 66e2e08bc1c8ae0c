/* Groups the fatbins that do not run into gaps, and names each gap by its kernels. */
#include "core/base/pool.h"
#include "core/index/fatbin_kernels.h"
#include "core/index/target_set.h"
#include "core/kernel/kernel_list.h"
#include "core/kernel/label.h"
#include "core/kernel/traits.h"

#include <stdlib.h>

/* One fatbin that does not run. Its strings belong to the file. */
struct failing_fatbin {
    const fatinspect_answer *answer;
    struct bytes stem;  /* empty if no kernel could be read */
    uint64_t targets;   /* a hash */
    const char *source; /* or NULL */
    bool has_kernels;   /* though none could be named */
    size_t count;
    const char **kernels, **families;
};

struct naming {
    struct file_answer *whole;
    ARRAY(struct failing_fatbin) failures;
    struct progress progress;
};

/* The file keeps the names, since the fatbin often fails on other GPUs too. */
static const struct code *names_of(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   fatinspect_error **error)
{
    struct code *kept = facts_of(fatbin)->names;
    struct code *names = kept ? NULL : allocated(calloc(1, sizeof *names), error);
    if (!names)
        return kept;
    _Atomic uint64_t *bytes = &fatbin->file->found->name_bytes;
    if (fatinspect_fatbin_name_kernels(fatbin, decoder, names, error) &&
        fatinspect_file_may_keep(fatbin->file, *bytes + names->arena.total, error) &&
        atomic_compare_exchange_strong(&facts_of(fatbin)->names, &kept, names)) {
        *bytes += names->arena.total;
        return names;
    }
    fatinspect_code_release(names);
    free(names);
    return kept;
}

static void *read_names(void *context, void *decoder, size_t index, fatinspect_error **error)
{
    struct naming *naming = context;
    struct failing_fatbin *failure = &naming->failures.items[index];
    const fatinspect_fatbin *fatbin = failure->answer->fatbin;
    const struct code *names = names_of(fatbin, decoder, error);
    bool ok = names &&
              (names->kernels.count ||
               fatinspect_fatbin_has_kernels(fatbin, decoder, &failure->has_kernels, error)) &&
              fatinspect_fatbin_find_source(fatbin, decoder, &failure->source, error);
    fatinspect_progress_add(&naming->progress, 1);
    return ok ? (void *)names : NULL;
}

static bool list_names(struct failing_fatbin *failure, const struct code *code,
                       struct file_answer *whole, fatinspect_error **error)
{
    struct arena *arena = &whole->arena;
    failure->kernels =
        fatinspect_arena_alloc(arena, 2 * code->kernels.count, sizeof(char *), error);
    if (!failure->kernels)
        return false;
    failure->families = failure->kernels + code->kernels.count;
    FOR_EACH (kernel, code->kernels) {
        if (!fatinspect_plan_kernel(whole->plan, failure->answer->fatbin, kernel->name).counts)
            continue;
        failure->kernels[failure->count] = kernel->name;
        failure->families[failure->count++] = kernel->family;
    }
    failure->stem = (struct bytes){(const uint8_t *)"", 0};
    return !failure->count ||
           fatinspect_main_stem(failure->families, failure->count, &failure->stem, error);
}

static bool store_names(void *context, size_t index, void *result, fatinspect_error **error)
{
    struct naming *naming = context;
    struct failing_fatbin *failure = &naming->failures.items[index];
    const struct code *names = result;
    failure->targets = fatinspect_targets_hash(failure->answer->fatbin);
    bool ok = list_names(failure, names, naming->whole, error);
    if (!names->kernels.count && !failure->has_kernels && naming->whole->has_kernels)
        failure->answer = NULL; /* no gap, since nothing in it can be launched */
    return ok;
}

/* Fatbins that compare equal make one gap. */
static int compare_kinds(const struct failing_fatbin *a, const struct failing_fatbin *b)
{
    if (!a->answer || !b->answer)
        return ORDER(!a->answer, !b->answer);
    if (a->answer->evidence != b->answer->evidence)
        return ORDER(a->answer->evidence, b->answer->evidence);
    if (a->targets != b->targets)
        return ORDER(a->targets, b->targets);
    if (a->answer->blockers != b->answer->blockers)
        return ORDER(a->answer->blockers, b->answer->blockers);
    return bytes_order(a->stem, b->stem);
}

static int compare_failures(const void *first, const void *second)
{
    const struct failing_fatbin *a = first;
    const struct failing_fatbin *b = second;
    int order = compare_kinds(a, b);
    return order ? order : ORDER(a->answer, b->answer);
}

static int compare_gaps(const void *first, const void *second)
{
    const fatinspect_gap *a = first;
    const fatinspect_gap *b = second;
    if (a->answer->intent != b->answer->intent)
        return ORDER(b->answer->intent, a->answer->intent);
    return a->kernel_count != b->kernel_count ? ORDER(b->kernel_count, a->kernel_count)
                                              : ORDER(a->answer, b->answer);
}

static bool add_gap(struct file_answer *whole, const struct failing_fatbin *failures, size_t count,
                    fatinspect_error **error)
{
    fatinspect_gap gap = {.answer = failures->answer, .fatbin_count = count};
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += failures[i].count;
    gap.kernels = fatinspect_arena_alloc(&whole->arena, 2 * total, sizeof(char *), error);
    gap.sources = fatinspect_arena_alloc(&whole->arena, count, sizeof(char *), error);
    if (!gap.kernels || !gap.sources)
        return false;
    gap.families = gap.kernels + total;
    for (size_t i = 0; i < count; gap.kernel_count += failures[i++].count) {
        gap.unnamed_count += !failures[i].source;
        if (failures[i].source)
            gap.sources[gap.source_count++] = failures[i].source;
        memcpy(gap.kernels + gap.kernel_count, failures[i].kernels,
               failures[i].count * sizeof(char *));
        memcpy(gap.families + gap.kernel_count, failures[i].families,
               failures[i].count * sizeof(char *));
    }
    gap.label =
        total ? fatinspect_stem_label(failures->stem, gap.families, total, &whole->arena, error)
        : failures->answer->fatbin && has_lost_images(failures->answer->fatbin)
            ? "(kernels that slimming removed)"
            : "(no kernel names)";
    return gap.label && fatinspect_gap_finish(&gap, &whole->arena, error) &&
           PUSH(whole->gaps, gap, error);
}

static bool group_failures(struct naming *naming, fatinspect_error **error)
{
    SORT(naming->failures, compare_failures);
    const struct failing_fatbin *failures = naming->failures.items;
    for (size_t start = 0, end = 0; start < naming->failures.count && failures[start].answer;
         start = end) {
        while (end < naming->failures.count && compare_kinds(&failures[start], &failures[end]) == 0)
            end++;
        if (!add_gap(naming->whole, failures + start, end - start, error))
            return false;
    }
    SORT(naming->whole->gaps, compare_gaps);
    return true;
}

bool fatinspect_answer_name_gaps(fatinspect_answer *answer, fatinspect_error **error)
{
    if (!given(answer, error))
        return false;
    struct file_answer *whole = answer->whole;
    if (!whole || whole->gaps_named || runs(answer->verdict))
        return true;

    struct naming naming = {whole, .progress = PROGRESS(&whole->file->options, "naming gaps", 0)};
    bool ok = true;
    for (size_t i = 0; ok && i < whole->file->fatbins.count; i++) {
        struct failing_fatbin failure = {.answer = &whole->fatbins[i]};
        if (decides(whole, failure.answer->fatbin) && !runs(failure.answer->verdict))
            ok = PUSH(naming.failures, failure, error);
    }
    naming.progress.total = naming.failures.count;
    struct pool_job job = {
        .count = naming.failures.count,
        .context = &naming,
        .work = read_names,
        .deliver = store_names,
        .scratch_size = sizeof(struct decoder),
        .release_scratch = fatinspect_decoder_release,
        .backlog = 64,
        .progress = &naming.progress,
    };
    whole->gaps_named = ok && fatinspect_pool_run(&job, error) && group_failures(&naming, error);
    if (!whole->gaps_named)
        whole->gaps.count = 0;
    free(naming.failures.items);
    return whole->gaps_named;
}

const fatinspect_gap *fatinspect_answer_gap(const fatinspect_answer *answer, size_t index)
{
    const struct file_answer *whole = answer->whole;
    return whole && index < whole->gaps.count ? &whole->gaps.items[index] : NULL;
}

const char *fatinspect_gap_label(const fatinspect_gap *gap)
{
    return gap->label;
}

const fatinspect_answer *fatinspect_gap_answer(const fatinspect_gap *gap)
{
    return gap->answer;
}

size_t fatinspect_gap_fatbin_count(const fatinspect_gap *gap)
{
    return gap->fatbin_count;
}

size_t fatinspect_gap_kernel_count(const fatinspect_gap *gap)
{
    return gap->kernel_count;
}

const char *fatinspect_gap_kernel(const fatinspect_gap *gap, size_t index)
{
    return index < gap->kernel_count ? gap->kernels[index] : NULL;
}

const char *fatinspect_gap_short_list(const fatinspect_gap *gap)
{
    return gap->short_list;
}

const char *fatinspect_gap_source(const fatinspect_gap *gap, size_t index)
{
    return index < gap->source_count ? gap->sources[index] : NULL;
}

size_t fatinspect_gap_unnamed_count(const fatinspect_gap *gap)
{
    return gap->unnamed_count;
}
