#include "report/losses.h"

#include "core/kernel/stub.h"
#include "core/verdict/toolkits.h"

struct change {
    size_t stubs, missing;
};

static struct change compare(const struct reading *now, const struct reading *then)
{
    struct change change = {0};
    if (!then->done || then->error)
        return change;
    FOR_EACH (kernel, now->code.kernels) {
        const fatinspect_kernel *twin = fatinspect_code_find(&then->code, kernel->name);
        change.missing += !twin;
        change.stubs += twin && twin->is_stub && fatinspect_kernel_works(kernel);
    }
    return change;
}

void fatinspect_count_fallback_losses(const fatinspect_catalog *catalog,
                                      const fatinspect_image *image, struct fallback_losses *losses)
{
    const fatinspect_fatbin *fatbin = catalog->fatbin;
    struct change worst = {0};
    const struct arch_facts *gpu;
    if (!(own_roles(fatbin->file) >> fatbin->role & 1))
        return;
    for (size_t i = 0; (gpu = fatinspect_arch_of_product(i)); i++) {
        if (fatinspect_target_fit(image->target, gpu->arch, 0) != FIT_YES)
            continue;
        fatinspect_device device = fatinspect_device_of_products(gpu, NULL);
        fatinspect_answer now = fatinspect_choose((struct question){fatbin, &device});
        fatinspect_answer then =
            fatinspect_choose((struct question){fatbin, &device, .without = &image->target});
        if (now.image != image || !runs(now.verdict) || !runs(then.verdict))
            continue;
        struct change change = compare(&catalog->readings[fatinspect_image_index(image)],
                                       &catalog->readings[fatinspect_image_index(then.image)]);
        losses->stubs.gpus |= (uint64_t)(change.stubs > 0) << i;
        losses->missing.gpus |= (uint64_t)(change.missing > 0) << i;
        worst = (struct change){MAX(worst.stubs, change.stubs), MAX(worst.missing, change.missing)};
    }
    losses->stubs.count += worst.stubs;
    losses->missing.count += worst.missing;
}

/*
 * Lowers `*worst` to the worst that the verdict of any of a file's code falls to without a target.
 */
static bool judge_without(const fatinspect_file *file, const struct target *target,
                          const fatinspect_device *device, fatinspect_verdict *worst,
                          fatinspect_error **error)
{
    struct load_plan *plan_with = fatinspect_plan_new(file, device, NULL, 0, error);
    struct load_plan *plan_without = fatinspect_plan_new(file, device, target, 0, error);
    bool ok =
        plan_with && plan_without &&
        fatinspect_read_and_choose_all(file, (struct question){.device = device}, FATINSPECT_QUICK,
                                       NULL, error) &&
        fatinspect_read_and_choose_all(file, (struct question){.device = device, .without = target},
                                       FATINSPECT_QUICK, NULL, error);
    for (size_t i = 0; ok && i < file->fatbins.count; i++) {
        fatinspect_answer with = fatinspect_plan_answer(plan_with, &file->fatbins.items[i]);
        if (!runs(with.verdict) || !(own_roles(file) >> counted_role(&with) & 1) ||
            (with.link_part == NOT_IN_LINK && fatinspect_target_order(with.image->target, *target)))
            continue;
        fatinspect_answer without = fatinspect_plan_answer(plan_without, with.fatbin);
        if (without.link_part != LINK_REPEATS && without.verdict < with.verdict)
            *worst = MIN(*worst, without.verdict);
    }
    fatinspect_plan_free(plan_with);
    fatinspect_plan_free(plan_without);
    return ok;
}

static void add_gpus(struct text *text, const char *lead, uint64_t gpus)
{
    struct target_set set = {0};
    const struct arch_facts *gpu;
    for (size_t i = 0; (gpu = fatinspect_arch_of_product(i)); i++)
        if (gpus >> i & 1)
            fatinspect_target_set_add(&set,
                                      (struct target){FATINSPECT_KIND_CUBIN, gpu->arch, '\0'});
    if (!set.count)
        return;
    fatinspect_text_join(text, "; ", "%s ", lead);
    fatinspect_target_set_write(&set, text);
}

static void add_kernels(struct text *text, const char *verb, struct lost_kernels kernels)
{
    struct label count = fatinspect_count_text(kernels.count, "kernel");
    add_gpus(text, fatinspect_words("%s %s on", verb, count.s).s, kernels.gpus);
}

bool fatinspect_describe_losses(const fatinspect_file *const *files, size_t file_count,
                                struct target target, const struct fallback_losses *fallback,
                                struct text *text, fatinspect_error **error)
{
    uint64_t lost = 0;
    uint64_t slowed = 0;
    const struct arch_facts *gpu;
    for (size_t i = 0; (gpu = fatinspect_arch_of_product(i)); i++) {
        if (fatinspect_target_fit(target, gpu->arch, 0) != FIT_YES)
            continue;
        fatinspect_device device = fatinspect_device_of_products(gpu, NULL);
        fatinspect_verdict verdict = FATINSPECT_VERDICT_NATIVE;
        for (size_t file = 0; file < file_count; file++)
            if (!judge_without(files[file], &target, &device, &verdict, error))
                return false;
        lost |= (uint64_t)!runs(verdict) << i;
        slowed |= (uint64_t)(verdict == FATINSPECT_VERDICT_JIT) << i;
    }
    add_gpus(text, "loses", lost);
    add_gpus(text, "needs JIT on", slowed);
    add_kernels(text, "makes stubs of", fallback->stubs);
    add_kernels(text, "loses", fallback->missing);
    if (!text->length)
        fatinspect_text_add(text, target.kind == FATINSPECT_KIND_PTX && !target.suffix
                                      ? "may lose future GPUs"
                                      : "loses no GPU");
    return true;
}
