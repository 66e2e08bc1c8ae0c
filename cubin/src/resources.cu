// Kernels with known memory, parameters and launch shapes.
struct large {
    char bytes[5000];
};

extern "C" __global__ void __launch_bounds__(128) memory(float *out, char index, double scale)
{
    __shared__ float tile[100];
    float stack[100];
#pragma unroll 1
    for (int i = 0; i < 100; i++)
        stack[i] = out[i];
    tile[threadIdx.x] = scale;
    __syncthreads();
    *out = tile[index] + stack[threadIdx.x];
}

extern "C" __global__ void large_parameter(char *out, const __grid_constant__ large in)
{
    *out = in.bytes[4999];
}

extern "C" __global__ void __cluster_dims__(2, 3, 1) clustered(int *out)
{
    *out = 1;
}
