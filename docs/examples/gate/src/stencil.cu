constexpr int taps = 16;

// Each thread keeps its window in registers.
__global__ void __launch_bounds__(1024) smooth(const float *in, float *out, int rounds)
{
    float window[taps];
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * taps;
#pragma unroll
    for (int i = 0; i < taps; i++)
        window[i] = in[first + i];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < taps; i++)
            window[i] = (window[i] + window[(i + 1) % taps]) / 2;
    }
#pragma unroll
    for (int i = 0; i < taps; i++)
        out[first + i] = window[i];
}
