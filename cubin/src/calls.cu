// On sm_90, two kernels leave their work to another function, and one is a stub that only prints.
#include <cstdio>

#if __CUDA_ARCH__ >= 900
#define ON_SM_90(statement) statement
#else
#define ON_SM_90(statement) *out = 1
#endif

extern "C" {

__device__ __noinline__ void store(int *out)
{
    *out = 2;
}

__global__ void calls(int *out)
{
    ON_SM_90(store(out));
}

__global__ void calls_a_pointer(int *out, void (*function)(int *))
{
    ON_SM_90(function(out));
}

__global__ void stub_prints(int *out)
{
    ON_SM_90(printf("not built for this GPU\n"));
}
}
