// Relocatable code in which some kernels reach a symbol that nothing defines.
#include <cstdio>

extern __device__ int missing_function(int);
extern __device__ int missing_variable;

__device__ __noinline__ int go_between(int value)
{
    return missing_function(value) + 1;
}

extern "C" __global__ void sound(int *out)
{
    printf("%d\n", *out); // the driver defines vprintf
}

extern "C" __global__ void calls(int *out)
{
    *out = missing_function(*out);
}

extern "C" __global__ void calls_indirectly(int *out)
{
    *out = go_between(*out);
}

extern "C" __global__ void reads(int *out)
{
    *out = missing_variable;
}
