// The same kernels, built small and large. TAPS sets how many values each thread keeps at once.
__device__ __forceinline__ void filter(const float *in, float *out, int rounds)
{
    float window[TAPS];
#pragma unroll
    for (int i = 0; i < TAPS; i++)
        window[i] = in[threadIdx.x * TAPS + i];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < TAPS; i++)
            window[i] *= window[(i + 1) % TAPS];
    }
#pragma unroll
    for (int i = 0; i < TAPS; i++)
        out[threadIdx.x * TAPS + i] = window[i];
}

namespace demo {

// It takes more registers, until a block of 1,024 threads no longer fits.
__global__ void unbounded(const float *in, float *out, int rounds)
{
    filter(in, out, rounds);
}

// It spills instead.
__global__ void __launch_bounds__(1024) bounded(const float *in, float *out, int rounds)
{
    filter(in, out, rounds);
}

template <int size> __global__ void reverse(int *values)
{
    __shared__ int copy[size];
    copy[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = copy[size - 1 - threadIdx.x];
}

template __global__ void reverse<256>(int *);
template __global__ void reverse<1024>(int *);

}
