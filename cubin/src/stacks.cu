// The name of each kernel says whether its stack has a bound.
#include <alloca.h>
#include <cstdio>

#define KERNEL extern "C" __global__ void
#define FILLED(name, count)                                                                        \
    int name[count];                                                                               \
    _Pragma("unroll 1") for (int i = 0; i < count; i++) name[i] = x[i]

__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ int odd(int n);

__device__ __noinline__ int even(int n)
{
    return n < 2 ? n : 3 * odd(n - 1) + odd(n - 2);
}

__device__ __noinline__ int odd(int n)
{
    return n < 2 ? n : 5 * even(n - 1) + even(n - 3);
}

__device__ __noinline__ int with_array(const int *x)
{
    FILLED(values, 20);
    return values[x[2]];
}

__device__ __noinline__ int with_alloca(const int *x)
{
    int *values = (int *)alloca(4 * x[0]);
#pragma unroll 1
    for (int i = 0; i < x[0]; i++)
        values[i] = x[i];
    return values[x[1]];
}

KERNEL open_recursion(int *x)
{
    *x = fibonacci(x[1]);
}

KERNEL open_mutual(int *x)
{
    *x = even(x[1]);
}

KERNEL open_beside_a_frame(int *x)
{
    __align__(256) FILLED(values, 64);
    *x = fibonacci(values[x[1]]) + with_array(values);
}

KERNEL open_alloca(int *x, size_t size)
{
    int *values = (int *)alloca(size);
#pragma unroll 1
    for (int i = 0; i < x[0]; i++)
        values[i] = x[i];
    *x = values[x[1]];
}

KERNEL open_alloca_in_a_call(int *x)
{
    *x = with_alloca(x);
}

KERNEL bounded_call(int *x)
{
    *x = with_array(x);
}

KERNEL bounded_aligned(int *x)
{
    __align__(256) FILLED(values, 64);
    *x = with_array(values) + values[x[1]];
}

KERNEL bounded_print(int *x)
{
    printf("%d\n", *x);
}

__device__ __noinline__ long factorial(long n)
{
    return n < 2 ? 1 : n * factorial(n - 1) + factorial(n - 2);
}

KERNEL bounded_address(long (**function)(long))
{
    *function = factorial;
}
