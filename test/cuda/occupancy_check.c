/* Compares our launch limits with NVIDIA's calculator, cuda_occupancy.h. */
#include <stdio.h>

#if __has_include(<cuda_occupancy.h>)

#include "core/base/array.h"
#include "core/target/occupancy.h"

#include <cuda.h>
#include <cuda_occupancy.h>

/* What the driver reports of each GPU, which the calculator must be told. */
static const struct gpu {
    int arch, threads, shared_kib, registers_kib, block_registers_kib;
} gpus[] = {
    /* clang-format off */
    {30, 2048, 48, 64, 64},   {35, 2048, 48, 64, 64},   {37, 2048, 112, 128, 64},
    {50, 2048, 64, 64, 64},   {52, 2048, 96, 64, 64},   {53, 2048, 64, 64, 32},
    {60, 2048, 64, 64, 64},   {61, 2048, 96, 64, 64},   {62, 2048, 64, 64, 32},
    {70, 2048, 96, 64, 64},   {72, 2048, 96, 64, 64},   {75, 1024, 64, 64, 64},
    {80, 2048, 164, 64, 64},  {86, 1536, 100, 64, 64},  {87, 1536, 164, 64, 64},
    {89, 1536, 100, 64, 64},  {90, 2048, 228, 64, 64},  {100, 2048, 228, 64, 64},
    {110, 1536, 228, 64, 64}, {120, 1536, 100, 64, 64}, {121, 1536, 100, 64, 64},
#if CUDA_VERSION >= 13050 /* earlier ones do not know the barriers of these */
    {103, 2048, 228, 64, 64}, {107, 1024, 228, 64, 64},
#endif
    /* clang-format on */
};

static int blocks_by_nvidia(const struct gpu *gpu, struct block_needs needs, int threads)
{
    size_t reserved = gpu->arch >= 80 ? RESERVED_SHARED : 0;
    cudaOccDeviceProp device = {.computeMajor = gpu->arch / 10,
                                .computeMinor = gpu->arch % 10,
                                .maxThreadsPerBlock = 1024,
                                .maxThreadsPerMultiprocessor = gpu->threads,
                                .regsPerBlock = gpu->block_registers_kib * 1024,
                                .regsPerMultiprocessor = gpu->registers_kib * 1024,
                                .warpSize = 32,
                                .sharedMemPerBlock = 48 << 10,
                                .sharedMemPerMultiprocessor = (size_t)gpu->shared_kib << 10,
                                .numSms = 1,
                                .sharedMemPerBlockOptin =
                                    ((size_t)gpu->shared_kib << 10) - reserved,
                                .reservedSharedMemPerBlock = reserved};
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                    .numRegs = (int)needs.registers,
                                    .sharedSizeBytes = needs.shared,
                                    .numBlockBarriers = (int)needs.barriers};
    cudaOccDeviceState state = {CACHE_PREFER_SHARED, SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    return cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0)
               ? -1
               : result.activeBlocksPerMultiprocessor;
}

static bool agrees(const struct gpu *gpu, struct block_needs needs)
{
    struct occupancy ours = {0};
    int threads = needs.launch_bound ? (int)needs.launch_bound : 1024;
    while (threads > 0 && blocks_by_nvidia(gpu, needs, threads) == 0)
        threads = (threads - 1) / 32 * 32;
    int blocks = blocks_by_nvidia(gpu, needs, threads);
    if (fatinspect_occupancy_of(needs, (unsigned)gpu->arch, &ours) &&
        (int)ours.max_threads == threads && (int)ours.blocks_per_sm == blocks)
        return true;
    printf("# %d registers, %d bytes, %d barriers, bound %d: %u x %u, not %d x %d\n",
           (int)needs.registers, (int)needs.shared, (int)needs.barriers, (int)needs.launch_bound,
           ours.blocks_per_sm, ours.max_threads, blocks, threads);
    return false;
}

static bool agrees_on_all(const struct gpu *gpu)
{
    static const unsigned shared[] = {0, 1, 1000, 4096, 7169, 16384, 33000, 49152};
    static const unsigned bounds[] = {0, 1, 32, 64, 100, 128, 256, 384, 640, 1024};
    static const unsigned barriers[] = {0, 1, 2, 5, 16};
    for (unsigned registers = 1; registers <= (gpu->arch == 30 ? 63U : 255U); registers++)
        for (size_t i = 0; i < COUNT_OF(shared); i++)
            for (size_t j = 0; j < COUNT_OF(barriers); j++)
                for (size_t k = 0; k < COUNT_OF(bounds); k++)
                    if (!agrees(gpu,
                                (struct block_needs){registers, shared[i], barriers[j], bounds[k]}))
                        return false;
    return true;
}

int main(void)
{
    printf("1..%zu\n", COUNT_OF(gpus));
    for (size_t i = 0; i < COUNT_OF(gpus); i++)
        printf("%s %zu sm_%d\n", agrees_on_all(&gpus[i]) ? "ok" : "not ok", i + 1, gpus[i].arch);
    return 0;
}

#else

int main(void)
{
    puts("1..0 # SKIP cuda_occupancy.h is not installed");
    return 0;
}

#endif
