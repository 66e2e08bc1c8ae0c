#include "kernel/troubles.h"

#include "kernel/catalog.h"

#include <stdlib.h>

struct search {
    const fatinspect_answer *answer;
    uint64_t flags;
    struct arena *arena;
    struct kernel_list lists[TROUBLE_COUNT];
    size_t uncompared;
    fatinspect_error *cause;
};

static const fatinspect_reason reasons[TROUBLE_COUNT] = {
    [IS_MISSING] = FATINSPECT_REASON_KERNEL_MISSING,
    [IS_UNRESOLVED] = FATINSPECT_REASON_UNRESOLVED_SYMBOL,
    [HAS_LARGE_PARAMETERS] = FATINSPECT_REASON_PARAMETERS_TOO_LARGE,
    [HAS_LARGE_BLOCK] = FATINSPECT_REASON_BLOCK_TOO_LARGE,
    [HAS_LARGE_CLUSTER] = FATINSPECT_REASON_CLUSTER_TOO_LARGE,
};

/* A fatbin that does not load is a gap, with all its kernels. */
static bool loads(const fatinspect_fatbin *fatbin, const void *data)
{
    const struct file_answer *whole = ((const struct search *)data)->answer->whole;
    return decides(whole, fatbin) && runs(whole->fatbins[fatinspect_fatbin_index(fatbin)].verdict);
}

static bool has_trouble(const struct search *search, const fatinspect_kernel *kernel,
                        enum trouble trouble)
{
    const fatinspect_answer *answer = fatinspect_kernel_answer(kernel, 0);
    if (trouble == NEEDS_JIT)
        return (search->flags & FATINSPECT_POLICY_NO_JIT) &&
               answer->verdict == FATINSPECT_VERDICT_JIT;
    if (trouble == IS_STUB)
        return (search->flags & FATINSPECT_POLICY_NO_STUBS) && runs(answer->verdict) &&
               kernel->is_stub;
    return answer->reason == reasons[trouble];
}

static bool note_kernel(struct search *search, const fatinspect_kernel *kernel)
{
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
        if (has_trouble(search, kernel, trouble) &&
            !fatinspect_kernel_list_add(&search->lists[trouble], search->arena, kernel,
                                        &search->cause))
            return false;
    return true;
}

static bool note_catalog(const fatinspect_catalog *catalog, void *data)
{
    struct search *search = data;
    const fatinspect_answer *answer = fatinspect_catalog_answer(catalog, 0);
    if (answer->damage && !search->answer->damage)
        return PASS_ON(&search->cause, fatinspect_error_copy(answer->damage));
    search->uncompared += !catalog->complete;
    for (size_t i = 0; i < catalog->fatbin->image_count; i++)
        FOR_EACH (kernel, catalog->readings[i].code.kernels)
            if (fatinspect_kernel_counts(kernel, 0) && !note_kernel(search, kernel))
                return false;
    return true;
}

bool fatinspect_find_troubles(const fatinspect_answer *answer, uint64_t flags, struct arena *arena,
                              struct troubles *troubles, fatinspect_error **error)
{
    bool seeks_jit =
        (flags & FATINSPECT_POLICY_NO_JIT) && (answer->jit_size || answer->links_again);
    bool needs_all = seeks_jit || (flags & FATINSPECT_POLICY_NO_STUBS);
    unsigned walk_flags =
        (flags & FATINSPECT_DEEP) | (needs_all ? 0 : FATINSPECT_ONLY_FAILING | CHOSEN_IMAGE_ONLY);
    struct search search = {answer, flags, arena};
    bool ok = fatinspect_walk_wanted(answer->whole->file, answer->device, walk_flags, loads,
                                     note_catalog, &search, &search.cause) ||
              PASS_ON(error, search.cause);
    *troubles = (struct troubles){.uncompared = search.uncompared};
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        struct kernel_list *list = &search.lists[trouble];
        if (ok && list->names.count)
            ok = (troubles->kernels[trouble] = fatinspect_kernel_list_group(list, arena, error)) !=
                 NULL;
        free(list->names.items);
    }
    return ok;
}

fatinspect_answer fatinspect_trouble_answer(enum trouble trouble, const fatinspect_device *device)
{
    fatinspect_answer answer = {device};
    if (trouble == HAS_LARGE_PARAMETERS)
        answer.oldest_driver = LARGE_PARAMETERS_DRIVER;
    fatinspect_answer_block(&answer, REASON_BIT(reasons[trouble]));
    answer.driver_helps = fatinspect_newer_driver_lifts(&answer);
    return answer;
}
