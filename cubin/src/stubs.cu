// Kernels that do their work only from sm_80 on, beside two that are the same everywhere.
#include <cstdio>

#if __CUDA_ARCH__ >= 800
#define FROM_AMPERE(otherwise) *out = 1
#else
#define FROM_AMPERE(otherwise) otherwise
#endif

extern "C" __global__ void empty(int *out)
{
    FROM_AMPERE();
}

extern "C" __global__ void traps(int *out)
{
    FROM_AMPERE(__trap());
}

extern "C" __global__ void prints(int *out)
{
    FROM_AMPERE(printf("needs sm_%d\n", 80));
}

extern "C" __global__ void always_real(int *out)
{
    *out = 1;
}

extern "C" __global__ void always_empty(int *)
{
}
