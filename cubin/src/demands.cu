// Kernels that require a block or a cluster. `rebuild` turns each launch bound into a required size.
extern "C" __global__ void __launch_bounds__(256) fits()
{
}

extern "C" __global__ void __launch_bounds__(1023) block_of_2048()
{
}

extern "C" __global__ void __cluster_dims__(32) cluster_of_32()
{
}
