#include "core/kernel/launch.h"

static uint64_t known(const fatinspect_kernel *kernel, fatinspect_property property)
{
    return (uint64_t)MAX(kernel->properties[property], 0);
}

uint64_t fatinspect_own_shared(const fatinspect_kernel *kernel, const struct code *code)
{
    uint64_t shared = known(kernel, FATINSPECT_KERNEL_SHARED);
    /* From sm_90 on, a section of shared memory holds the reserved bytes too. */
    bool has_reserved = code->target.kind == FATINSPECT_KIND_CUBIN && code->target.arch >= 90 &&
                        !code->relocatable && shared >= RESERVED_SHARED;
    return shared - (has_reserved ? RESERVED_SHARED : 0);
}

bool fatinspect_kernel_occupancy(const fatinspect_kernel *kernel, const struct code *code,
                                 unsigned arch, struct occupancy *occupancy)
{
    struct block_needs needs = {known(kernel, FATINSPECT_KERNEL_REGISTERS),
                                fatinspect_own_shared(kernel, code), kernel->barriers,
                                known(kernel, FATINSPECT_KERNEL_MAX_THREADS)};
    return code->target.kind == FATINSPECT_KIND_CUBIN && !code->relocatable &&
           fatinspect_occupancy_of(needs, arch, occupancy);
}

enum unmet_demand fatinspect_unmet_demand(const fatinspect_kernel *kernel, const struct code *code,
                                          unsigned arch)
{
    int64_t block = fatinspect_required_volume(kernel, FATINSPECT_KERNEL_BLOCK_X);
    struct occupancy occupancy;
    if (block > LARGEST_BLOCK || kernel->properties[FATINSPECT_KERNEL_BLOCK_Z] > DEEPEST_BLOCK)
        return DEMANDS_IMPOSSIBLE_BLOCK;
    if (block > 0 && fatinspect_kernel_occupancy(kernel, code, arch, &occupancy) &&
        block > occupancy.max_threads)
        return DEMANDS_TOO_MANY_REGISTERS;
    return fatinspect_required_volume(kernel, FATINSPECT_KERNEL_CLUSTER_X) > LARGEST_CLUSTER
               ? DEMANDS_LARGE_CLUSTER
               : DEMAND_IS_MET;
}
