// One library of the traced program. NAME names its kernel, and BODY says what that does.
#include <cub/util_device.cuh>

#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)

enum { REAL, STUB, SLOW_TO_COMPILE };

__global__ void NAMED(NAME, _kernel)(float *out)
{
    if (BODY == SLOW_TO_COMPILE) {
        float x = *out;
#pragma unroll
        for (int i = 0; i < 100; i++)
            x = sinf(x + i) * expf(x);
        *out = x;
    }
#if __CUDA_ARCH__ == 900
    if (BODY == STUB)
        return;
#endif
    out[1] = 1;
}

// None of these checks for an error.
extern "C" void NAMED(launch_, NAME)(float *out)
{
    NAMED(NAME, _kernel)<<<1, 1>>>(out);
}

extern "C" void NAMED(ask_about_, NAME)(float *)
{
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, NAMED(NAME, _kernel));
}

// Every algorithm of Thrust and CUB starts with this.
extern "C" void NAMED(start_cub_in_, NAME)(float *)
{
    int version;
    (void)cub::PtxVersion(version);
}
