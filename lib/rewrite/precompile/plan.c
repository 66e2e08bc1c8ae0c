/*
 * The driver prefers a cubin to PTX, and a cubin also runs on later GPUs of the same major version.
 * So each new cubin affects GPUs that the user did not name. If such a GPU would compile the same
 * PTX, its drivers must be able to load the cubin. If it would compile other PTX, it gets its own
 * cubin from that PTX.
 */
#include "rewrite/precompile/plan.h"

#include "core/index/toolkit.h"
#include "core/verdict/toolkits.h"
#include "rewrite/precompile/ptxas_options.h"

#include <stdlib.h>

struct planning {
    const struct rewrite_job *job;
    struct plan *plan;
    struct unit **first, **end;     /* of the units of the fatbin in hand */
    const struct device_link *link; /* that it is the output of, or NULL */
    ARRAY(struct ingredient) ingredients;
    unsigned runtime_driver;
    struct text *left;
    struct arena *arena;
};

/* ---- What a GPU loads ---- */

static int compare_gpus(const void *a, const void *b)
{
    return ORDER(((const fatinspect_device *)a)->arch, ((const fatinspect_device *)b)->arch);
}

static bool add_gpu(struct precompiling *all, unsigned arch, fatinspect_error **error)
{
    FOR_EACH (gpu, all->gpus)
        if (gpu->arch == arch)
            return true;
    return PUSH(all->gpus, fatinspect_device_of_arch(arch, NULL), error);
}

bool fatinspect_list_gpus(struct precompiling *all, const fatinspect_slimming *request,
                          fatinspect_error **error)
{
    bool ok = true;
    for (size_t i = 0; fatinspect_arch_of_product(i); i++)
        ok = ok && add_gpu(all, fatinspect_arch_of_product(i)->arch, error);
    for (size_t i = 0; i < request->device_count; i++)
        ok = ok && add_gpu(all, request->devices[i]->arch, error);
    SORT(all->gpus, compare_gpus);
    return ok;
}

/* The answer for a registered fatbin; for the output of a link, that for the whole link. */
static bool judge_module(const fatinspect_fatbin *fatbin, const fatinspect_device *device,
                         fatinspect_answer *module, fatinspect_error **error)
{
    const struct device_links *links = fatinspect_file_links(fatbin->file, error);
    struct decoder decoder = {0};
    bool ok = links && fatinspect_read_and_choose((struct question){fatbin, device}, 0, &decoder,
                                                  module, error);
    fatinspect_decoder_release(&decoder);
    if (!ok || !place_of_fatbin(links, fatbin).output_of)
        return ok;
    struct link_outcome outcome;
    ok = fatinspect_link_judge(
        (struct link_question){place_of_fatbin(links, fatbin).output_of, device}, &outcome, error);
    *module = outcome.module;
    return ok;
}

/* The oldest driver for the CUDA runtime that a linked file needs, whichever code it loads. */
static bool find_runtime_driver(const fatinspect_file *file, unsigned *driver,
                                fatinspect_error **error)
{
    bool is_exact;
    *driver = 0;
    bool ok = !file->machine || fatinspect_file_quick_toolkit(file, driver, &is_exact, error);
    *driver = fatinspect_toolkit_floor(*driver);
    return ok;
}

/* The newest PTX with a suffix that is for an earlier GPU, or NULL. */
static const fatinspect_image *image_to_retarget(const fatinspect_fatbin *fatbin, unsigned arch)
{
    const fatinspect_image *best = NULL;
    for (size_t i = 0; i < fatbin->image_count; i++) {
        const fatinspect_image *image = &fatbin->images[i];
        struct target plain = {image->target.kind, image->target.arch};
        if (plain.kind == FATINSPECT_KIND_PTX && image->target.suffix && can_be_expanded(image) &&
            fatinspect_target_fit(plain, arch, 0) == FIT_YES &&
            (!best || plain.arch > best->target.arch))
            best = image;
    }
    return best;
}

/* ---- Ingredients ---- */

static void leave(struct planning *planning, const char *why)
{
    if (!strstr(planning->left->data, why))
        fatinspect_text_join(planning->left, "; ", "%s", why);
}

static bool add_ingredient(struct planning *planning, const fatinspect_fatbin *fatbin,
                           const fatinspect_device *device, bool is_named, fatinspect_error **error)
{
    struct ingredient ingredient = {fatinspect_choose((struct question){fatbin, device}).image};
    if (!ingredient.image && is_named && image_to_retarget(fatbin, device->arch)) {
        ingredient.is_retargeted = planning->job->flags & FATINSPECT_PRECOMPILE_RETARGET;
        if (ingredient.is_retargeted)
            ingredient.image = image_to_retarget(fatbin, device->arch);
        else
            leave(planning, "some of its PTX is only for an earlier GPU (--retarget tries to "
                            "compile it anyway)");
    }
    return !ingredient.image || PUSH(planning->ingredients, ingredient, error);
}

/*
 * Lists what the driver would compile or link. That is nothing if it has a cubin to load. An input
 * that may belong to either of two links is listed for both.
 */
static bool gather(struct planning *planning, const fatinspect_answer *module, bool is_named,
                   fatinspect_error **error)
{
    planning->ingredients.count = 0;
    if (module->image && module->image->target.kind == FATINSPECT_KIND_CUBIN)
        return true;
    if (!planning->link || module->image)
        return add_ingredient(planning, module->fatbin, module->device, is_named, error);
    FOR_EACH (input, planning->link->inputs) {
        size_t count = planning->ingredients.count;
        if (!add_ingredient(planning, (*input)->fatbin, module->device, is_named, error))
            return false;
        if (planning->ingredients.count == count)
            continue;
        planning->ingredients.items[count].is_device_runtime = (*input)->is_device_runtime;
        planning->ingredients.items[count].is_open = !link_is_known(*input);
    }
    return true;
}

static bool has_same_ingredients(const struct planning *planning, const struct unit *unit)
{
    bool are_same = unit->count == planning->ingredients.count;
    for (size_t i = 0; are_same && i < unit->count; i++)
        are_same = unit->ingredients[i].image == planning->ingredients.items[i].image;
    return are_same;
}

/* Whether we can do just what the driver would. If not, it notes why. */
static bool can_be_made(struct planning *planning, const fatinspect_answer *module)
{
    FOR_EACH (ingredient, planning->ingredients) {
        const fatinspect_image *image = ingredient->image;
        struct ptxas_options options = fatinspect_ptxas_options(
            image->target.kind == FATINSPECT_KIND_PTX ? image->options : NULL);
        if (*options.unknown.s)
            leave(planning,
                  fatinspect_words(
                      "some PTX was not precompiled, because it records the unknown option %.*s",
                      (int)strcspn(options.unknown.s, "="), options.unknown.s)
                      .s);
        else if (options.is_for_linker && !module->links_again)
            leave(planning, "some PTX was not precompiled, because it is input for a linker");
        else
            continue;
        return false;
    }
    return true;
}

/* ---- Units ---- */

static struct unit *add_unit(struct planning *planning, const fatinspect_answer *module,
                             struct demand demand, fatinspect_error **error)
{
    size_t count = planning->ingredients.count;
    struct unit *unit = fatinspect_arena_alloc(planning->arena, 1, sizeof *unit, error);
    struct ingredient *copy = fatinspect_arena_alloc(planning->arena, count, sizeof *copy, error);
    if (!unit || !copy)
        return NULL;
    memcpy(copy, planning->ingredients.items, count * sizeof *copy);
    *unit = (struct unit){NULL, module->fatbin, copy, count, demand, .plan = planning->plan};
    unit->demand.is_link = module->links_again;
    struct cubin_entry *entry = &unit->addition.entry;
    entry->target = (struct target){FATINSPECT_KIND_CUBIN, demand.arch};
    FOR_EACH_INGREDIENT (ingredient, unit) {
        const fatinspect_image *image = ingredient->image;
        if (!fatinspect_toolkits_read(&image, fatinspect_toolkit_is_unread(image), error))
            return NULL;
        unsigned toolkit = fatinspect_image_toolkit(image);
        unit->demand.least_release = MAX(unit->demand.least_release, toolkit);
        if (!ingredient->is_retargeted && image->target.suffix && entry->target.suffix != 'a')
            entry->target.suffix = image->target.suffix;
        entry->host_flags |= image->flags;
    }
    const fatinspect_image *model = module->links_again ? unit->fatbin->images : copy->image;
    entry->identifier = model ? model->identifier : NULL;
    *planning->end = unit;
    planning->end = &unit->next;
    return unit;
}

/* The GPU of `before` has no driver, so every driver that runs the code now must load the cubin. */
static void keep_old_drivers(const struct planning *planning, const fatinspect_answer *before,
                             struct demand *demand)
{
    if (before->oldest_driver)
        demand->old_drivers[before->device->arch % MINORS] =
            MAX(before->oldest_driver, planning->runtime_driver);
}

static bool wants_cubin(const struct planning *planning, const fatinspect_answer *module)
{
    bool any_retargeted = false;
    FOR_EACH (ingredient, planning->ingredients)
        any_retargeted |= ingredient->is_retargeted;
    if (any_retargeted)
        return !(module->blockers & ~(JIT_BLOCKERS | BLOCKER(NO_IMAGE) | BLOCKER(LINK_INCOMPLETE)));
    return planning->ingredients.count && fatinspect_precompiling_helps(module);
}

static bool is_older(struct driver a, struct driver b)
{
    return a.cuda != b.cuda ? a.cuda < b.cuda : a.number && (!b.number || a.number < b.number);
}

/* Adds a unit if a device of the arch of `before` wants one. */
static bool serve_devices(struct planning *planning, const fatinspect_answer *before,
                          fatinspect_error **error)
{
    struct unit *own = NULL;
    for (size_t i = 0; i < planning->job->device_count; i++) {
        fatinspect_device device = *planning->job->devices[i];
        fatinspect_answer module;
        device.jit = 0;
        if (device.arch != before->device->arch)
            continue;
        if (!judge_module(before->fatbin, &device, &module, error) ||
            !gather(planning, &module, true, error))
            return false;
        if (!wants_cubin(planning, &module) || !can_be_made(planning, &module))
            continue;
        if (!own && !(own = add_unit(planning, &module, (struct demand){device.arch}, error)))
            return false;
        struct demand *demand = &own->demand;
        if (!device.driver.cuda)
            keep_old_drivers(planning, before, demand);
        else if (!demand->named_driver.cuda || is_older(device.driver, demand->named_driver))
            demand->named_driver = device.driver;
    }
    return true;
}

/* For a GPU that would choose the cubin of `shared`, which is for an earlier one. */
static bool protect(struct planning *planning, const fatinspect_answer *before, struct unit *shared,
                    fatinspect_error **error)
{
    struct demand demand = {before->device->arch};
    if (!gather(planning, before, false, error))
        return false;
    if (!planning->ingredients.count || has_same_ingredients(planning, shared)) {
        if (planning->ingredients.count)
            keep_old_drivers(planning, before, &shared->demand);
        return true;
    }
    keep_old_drivers(planning, before, &demand);
    if (can_be_made(planning, before) && fatinspect_precompiling_helps(before))
        return add_unit(planning, before, demand, error) != NULL;
    leave(planning, "some PTX was not precompiled, because a later GPU would load the new cubin "
                    "instead of the code that it uses now");
    *planning->first = NULL;
    planning->end = planning->first;
    return true;
}

static bool is_named(const struct rewrite_job *job, unsigned arch)
{
    for (size_t i = 0; i < job->device_count; i++)
        if (job->devices[i]->arch == arch)
            return true;
    return false;
}

/* A file for x86-64 never meets a Jetson, unless the caller says so. */
static bool may_choose(const struct rewrite_job *job, const fatinspect_device *gpu,
                       const fatinspect_file *file, const struct addition *addition)
{
    fatinspect_device product = {.has_arm_host = fatinspect_arch_is_arm_only(gpu->arch)};
    return fatinspect_target_fit(addition->entry.target, gpu->arch, 0) != FIT_NO &&
           (fatinspect_device_suits_machine(&product, file->machine) || is_named(job, gpu->arch));
}

static bool plan_fatbin(struct planning *planning, const fatinspect_fatbin *fatbin,
                        fatinspect_error **error)
{
    planning->first = planning->end;
    FOR_EACH (gpu, planning->job->precompiling->gpus) {
        struct unit *shared = NULL;
        for (struct unit *unit = *planning->first; unit; unit = unit->next)
            shared = may_choose(planning->job, gpu, fatbin->file, &unit->addition) ? unit : shared;
        if (!shared && !is_named(planning->job, gpu->arch))
            continue;
        struct unit **own = planning->end;
        fatinspect_answer before;
        if (!judge_module(fatbin, gpu, &before, error) ||
            !serve_devices(planning, &before, error) ||
            (shared && !*own && !protect(planning, &before, shared, error)))
            return false;
    }
    return true;
}

bool fatinspect_plan_units(const struct rewrite_job *job, const fatinspect_file *file,
                           struct plan *plan, struct text *left, struct arena *arena,
                           fatinspect_error **error)
{
    struct planning planning = {job, plan, .end = &plan->units, .left = left, .arena = arena};
    const struct device_links *links = fatinspect_file_links(file, error);
    bool ok = links && find_runtime_driver(file, &planning.runtime_driver, error);
    FOR_EACH (fatbin, file->fatbins) {
        if (!ok || fatbin->role != FATINSPECT_ROLE_REGISTERED || fatbin->bare)
            continue;
        planning.link = place_of_fatbin(links, fatbin).output_of;
        ok = plan_fatbin(&planning, fatbin, error);
    }
    free(planning.ingredients.items);
    return ok;
}

/* ---- The proof ---- */

static bool prove_module(const struct rewrite_job *job, const fatinspect_answer *before,
                         const fatinspect_answer *after, fatinspect_error **error)
{
    unsigned allowed;
    if (!find_runtime_driver(before->fatbin->file, &allowed, error))
        return false;
    allowed = MAX(allowed, before->oldest_driver);
    for (size_t i = 0; i < job->device_count; i++)
        if (job->devices[i]->arch == before->device->arch)
            allowed = MAX(allowed, job->devices[i]->driver.cuda);
    return !runs(before->verdict) ||
           (after->verdict == FATINSPECT_VERDICT_NATIVE && after->oldest_driver <= allowed) ||
           (after->verdict == before->verdict && after->oldest_driver <= before->oldest_driver) ||
           DISPROVED(error, "a GPU would need a newer driver, or would no longer run the file");
}

bool fatinspect_prove_no_worse(const struct rewrite_job *job, const fatinspect_file *old,
                               const fatinspect_file *now, const struct selection *selection,
                               fatinspect_error **error)
{
    FOR_EACH (fatbin, old->fatbins) {
        size_t place = selection->places[fatinspect_fatbin_index(fatbin)];
        FOR_EACH (gpu, job->precompiling->gpus) {
            bool is_affected = false;
            bool has_own = false;
            FOR_EACH_ADDITION (addition, selection, fatbin) {
                is_affected |= may_choose(job, gpu, old, addition);
                has_own |= addition->entry.target.arch == gpu->arch;
            }
            fatinspect_answer before;
            fatinspect_answer after = {0};
            if (is_affected && (!judge_module(fatbin, gpu, &before, error) ||
                                !judge_module(&now->fatbins.items[place], gpu, &after, error) ||
                                !prove_module(job, &before, &after, error)))
                return false;
            if (has_own && after.verdict != FATINSPECT_VERDICT_NATIVE)
                return DISPROVED(error, "a GPU would not load its new cubin");
        }
    }
    return true;
}
