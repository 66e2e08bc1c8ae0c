/* Finds the block and cluster sizes that a kernel can be launched with. */
#pragma once

#include "core/image/code.h"
#include "core/target/occupancy.h"

/* Its static shared memory, as the driver reports it. `code` is that of its image. */
uint64_t fatinspect_own_shared(const fatinspect_kernel *kernel, const struct code *code);
/* False for PTX and for code that is yet to be linked, whose registers are not settled. */
bool fatinspect_kernel_occupancy(const fatinspect_kernel *kernel, const struct code *code,
                                 unsigned arch, struct occupancy *occupancy);

/* What a kernel requires, and the GPU cannot give. */
enum unmet_demand {
    DEMAND_IS_MET,
    DEMANDS_IMPOSSIBLE_BLOCK, /* no GPU has such a block */
    DEMANDS_TOO_MANY_REGISTERS,
    DEMANDS_LARGE_CLUSTER,
    DEMAND_COUNT
};

enum unmet_demand fatinspect_unmet_demand(const fatinspect_kernel *kernel, const struct code *code,
                                          unsigned arch);
