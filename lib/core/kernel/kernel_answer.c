/* The answer for one kernel of a catalog on one device. */
#include "core/kernel/catalog.h"

bool fatinspect_kernel_is_primary(const fatinspect_kernel *kernel, size_t device)
{
    const fatinspect_catalog *catalog = kernel->catalog;
    const struct code *chosen =
        device < catalog->device_count ? chosen_code(catalog, device) : NULL;
    const fatinspect_kernel *twin = chosen ? fatinspect_code_find(chosen, kernel->name) : NULL;
    size_t before = MIN(fatinspect_image_index(kernel->image), (size_t)MOST_SIBLINGS);
    return twin ? twin == kernel : !is_listed(catalog, before, kernel->name);
}

bool fatinspect_kernel_counts(const fatinspect_kernel *kernel, size_t device)
{
    const fatinspect_catalog *catalog = kernel->catalog;
    if (!fatinspect_kernel_is_primary(kernel, device))
        return false;
    if (kernel->is_unregistered && device < catalog->device_count &&
        fatinspect_kernel_answer(kernel, device) == &catalog->by_device[device].missing)
        return false;
    return device >= catalog->device_count ||
           fatinspect_plan_kernel(catalog->by_device[device].plan, catalog->fatbin, kernel->name)
               .counts;
}

const fatinspect_answer *fatinspect_kernel_answer(const fatinspect_kernel *kernel, size_t device)
{
    const fatinspect_catalog *catalog = kernel->catalog;
    if (device >= catalog->device_count)
        return NULL;
    const struct device_answers *answers = &catalog->by_device[device];
    struct linked_kernel linked =
        fatinspect_plan_kernel(answers->plan, catalog->fatbin, kernel->name);
    if (linked.answer)
        return linked.answer;
    const struct code *chosen = chosen_code(catalog, device);
    if (!chosen || (answers->fatbin.blockers & ~BLOCKER(NEEDS_LINKING)))
        return &answers->fatbin;
    if (kernel->image != answers->fatbin.image &&
        !(kernel = fatinspect_code_find(chosen, kernel->name)))
        return &answers->missing;
    enum unmet_demand demand = fatinspect_unmet_demand(kernel, chosen, answers->plan->device.arch);
    if (demand)
        return &answers->unmet[demand];
    bool needs_link = chosen->has_unresolved || chosen->has_unplaced_data;
    if (!needs_link || catalog->fatbin->role == FATINSPECT_ROLE_RELOCATABLE)
        return has_large_parameters(kernel) ? &answers->large_parameters : &answers->fatbin;
    /*
     * The driver loads some kernels of such a cubin and refuses others, and under eager loading
     * all. Host code that embeds one may link it first, as cuSPARSE does.
     */
    bool surely_fails = kernel->unresolved && catalog->fatbin->role == FATINSPECT_ROLE_REGISTERED;
    return surely_fails ? &answers->unresolved : &answers->unlinked;
}

static bool occupancy_on(const fatinspect_kernel *kernel, size_t device,
                         struct occupancy *occupancy)
{
    const fatinspect_catalog *catalog = kernel->catalog;
    const struct code *chosen =
        device < catalog->device_count ? chosen_code(catalog, device) : NULL;
    const fatinspect_kernel *twin = chosen ? fatinspect_code_find(chosen, kernel->name) : NULL;
    return twin && catalog->by_device[device].fatbin.verdict == FATINSPECT_VERDICT_NATIVE &&
           fatinspect_kernel_occupancy(twin, chosen, catalog->by_device[device].plan->device.arch,
                                       occupancy);
}

int64_t fatinspect_kernel_max_threads(const fatinspect_kernel *kernel, size_t device)
{
    struct occupancy occupancy;
    return occupancy_on(kernel, device, &occupancy) ? (int64_t)occupancy.max_threads : -1;
}

int64_t fatinspect_kernel_blocks_per_sm(const fatinspect_kernel *kernel, size_t device)
{
    struct occupancy occupancy;
    return occupancy_on(kernel, device, &occupancy) ? (int64_t)occupancy.blocks_per_sm : -1;
}

uint64_t fatinspect_kernel_stored_size(const fatinspect_kernel *kernel)
{
    return stored_share(kernel->image, kernel->image_bytes);
}
