#include "core/target/occupancy.h"

#include "core/base/array.h"
#include "core/base/bytes.h"

enum {
    KIB = 1024,
    WARP = 32,
    REGISTER_UNIT = 256, /* a warp gets registers in these steps, */
    WARP_UNIT = 4        /* and a block is charged for warps in these */
};

/* From cuda_occupancy.h and <cuda/devices> of CUDA 13.5, and for Kepler from NVIDIA's guide. */
static const struct multiprocessor {
    unsigned arch;
    unsigned threads, blocks;
    unsigned shared_kib;
    unsigned barriers; /* 0 where they limit nothing */
    unsigned registers_kib, block_registers_kib;
} multiprocessors[] = {
    /* clang-format off */
    {30,  2048, 16, 48,  0,  64,  64},
    {32,  2048, 16, 48,  0,  64,  32},
    {35,  2048, 16, 48,  0,  64,  64},
    {37,  2048, 16, 112, 0,  128, 64},
    {50,  2048, 32, 64,  0,  64,  64},
    {52,  2048, 32, 96,  0,  64,  64},
    {53,  2048, 32, 64,  0,  64,  32},
    {60,  2048, 32, 64,  0,  64,  64},
    {61,  2048, 32, 96,  0,  64,  64},
    {62,  2048, 32, 64,  0,  64,  32},
    {70,  2048, 32, 96,  0,  64,  64},
    {72,  2048, 32, 96,  0,  64,  64},
    {75,  1024, 16, 64,  0,  64,  64},
    {80,  2048, 32, 164, 0,  64,  64},
    {86,  1536, 16, 100, 0,  64,  64},
    {87,  1536, 16, 164, 0,  64,  64},
    {88,  1536, 16, 100, 0,  64,  64},
    {89,  1536, 24, 100, 0,  64,  64},
    {90,  2048, 32, 228, 64, 64,  64},
    {100, 2048, 32, 228, 64, 64,  64},
    {101, 1536, 24, 228, 24, 64,  64},
    {103, 2048, 32, 228, 32, 64,  64},
    {107, 1024, 16, 228, 16, 64,  64},
    {110, 1536, 24, 228, 24, 64,  64},
    {120, 1536, 24, 100, 24, 64,  64},
    {121, 1536, 24, 100, 24, 64,  64},
    /* clang-format on */
};

static uint64_t how_many_fit(uint64_t room, uint64_t each)
{
    return each ? room / each : UINT32_MAX;
}

static uint64_t blocks_that_fit(const struct multiprocessor *sm, struct block_needs needs,
                                uint64_t warp_registers, uint64_t warps)
{
    uint64_t schedulers = sm->arch == 60 ? 2 : 4; /* each has its own share of the registers */
    uint64_t shared = sm->arch >= 80 ? round_up(needs.shared + RESERVED_SHARED, 128)
                                     : round_up(needs.shared, 256);
    const uint64_t limits[] = {
        sm->threads / WARP / warps,
        how_many_fit((uint64_t)sm->registers_kib * KIB / schedulers, warp_registers) * schedulers /
            warps,
        how_many_fit((uint64_t)sm->shared_kib * KIB, shared),
        how_many_fit(sm->barriers, sm->barriers ? needs.barriers : 0),
    };
    uint64_t blocks = sm->blocks;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        blocks = MIN(blocks, limits[i]);
    return blocks;
}

bool fatinspect_occupancy_of(struct block_needs needs, unsigned arch, struct occupancy *occupancy)
{
    const struct multiprocessor *sm = multiprocessors;
    while (sm->arch != arch)
        if (++sm == multiprocessors + COUNT_OF(multiprocessors))
            return false;
    uint64_t warp_registers = round_up(needs.registers * WARP, REGISTER_UNIT);
    uint64_t warps = how_many_fit((uint64_t)sm->block_registers_kib * KIB, warp_registers);
    uint64_t threads = MIN(warps / WARP_UNIT * WARP_UNIT * WARP, (uint64_t)LARGEST_BLOCK);
    threads = needs.launch_bound ? MIN(threads, needs.launch_bound) : threads;
    warps = round_up(threads, WARP) / WARP;
    *occupancy = (struct occupancy){
        (unsigned)threads, warps ? (unsigned)blocks_that_fit(sm, needs, warp_registers, warps) : 0};
    return true;
}
