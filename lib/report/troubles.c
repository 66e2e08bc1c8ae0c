#include "report/troubles.h"

#include "core/kernel/catalog.h"

struct search {
    const fatinspect_answer *answer;
    uint64_t flags;
    struct arena *arena;
    struct ruler ruler;
    struct kernel_list lists[RULING_COUNT][TROUBLE_COUNT];
    size_t uncompared;
    const fatinspect_image *stub_image;
    fatinspect_error *cause;
};

static const fatinspect_reason reasons[TROUBLE_COUNT] = {
    [IS_UNLINKED] = FATINSPECT_REASON_NEEDS_LINKING,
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
    if (trouble == IS_UNLINKED && kernel->image->fatbin->role == FATINSPECT_ROLE_EMBEDDED)
        return false; /* the host code loads it in a way of its own */
    return answer->reason == reasons[trouble];
}

const char *fatinspect_trouble_code(enum trouble trouble)
{
    if (trouble < IS_UNLINKED)
        return trouble == NEEDS_JIT ? "jit" : "stub";
    return fatinspect_reason_name(reasons[trouble]);
}

static bool note_kernel(struct search *search, const fatinspect_kernel *kernel)
{
    for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
        if (!has_trouble(search, kernel, trouble))
            continue;
        if (trouble == IS_STUB &&
            (!search->stub_image || kernel->image->target.arch != search->answer->device->arch))
            search->stub_image = kernel->image;
        enum ruling ruling = fatinspect_ruling_on(
            &search->ruler, fatinspect_ruled_code(&search->ruler, kernel->image->fatbin, kernel),
            fatinspect_trouble_code(trouble), search->answer->device->arch);
        if (ruling == DEMANDED && !may_be_meant(trouble))
            ruling = NO_RULING; /* it fails anyway */
        if (!fatinspect_kernel_list_add(&search->lists[ruling][trouble], search->arena, kernel,
                                        &search->cause))
            return false;
    }
    return true;
}

static bool note_catalog(const fatinspect_catalog *catalog, void *data)
{
    struct search *search = data;
    const fatinspect_answer *answer = fatinspect_catalog_answer(catalog, 0);
    if (answer->damage && !search->answer->damage)
        return PASS_ON(&search->cause, fatinspect_error_copy(answer->damage));
    search->uncompared += !catalog->complete;
    for (size_t i = 0; i < reading_count(catalog); i++)
        FOR_EACH (kernel, catalog->readings[i].code.kernels)
            if (fatinspect_kernel_counts(kernel, 0) && !note_kernel(search, kernel))
                return false;
    return true;
}

bool fatinspect_find_troubles(const fatinspect_answer *answer, uint64_t flags,
                              const fatinspect_rules *rules, struct arena *arena,
                              struct troubles *troubles, fatinspect_error **error)
{
    bool seeks_jit =
        (flags & FATINSPECT_POLICY_NO_JIT) && (answer->jit_size || answer->links_again);
    bool needs_all = seeks_jit || (flags & FATINSPECT_POLICY_NO_STUBS);
    unsigned walk_flags =
        (flags & FATINSPECT_DEEP) | (needs_all ? 0 : FATINSPECT_ONLY_FAILING | CHOSEN_IMAGE_ONLY);
    struct search search = {answer, flags, arena, {rules}};
    bool ok = fatinspect_walk_wanted(answer->whole->file, &answer->device, 1, walk_flags, loads,
                                     note_catalog, &search, &search.cause) ||
              PASS_ON(error, search.cause);
    ok = fatinspect_ruler_finish(&search.ruler, error) && ok;
    *troubles = (struct troubles){.uncompared = search.uncompared, .stub_image = search.stub_image};
    for (enum ruling ruling = 0; ruling < RULING_COUNT; ruling++) {
        for (enum trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++) {
            struct kernel_list *list = &search.lists[ruling][trouble];
            if (ok && list->names.count)
                ok = (troubles->kernels[ruling][trouble] =
                          fatinspect_kernel_list_group(list, arena, error)) != NULL;
            fatinspect_kernel_list_release(list);
        }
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
