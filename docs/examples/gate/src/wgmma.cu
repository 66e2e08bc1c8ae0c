// Only sm_90a has these instructions.
__global__ void warpgroup_sync(int *done)
{
    asm volatile("wgmma.fence.sync.aligned;\n"
                 "wgmma.commit_group.sync.aligned;\n"
                 "wgmma.wait_group.sync.aligned 0;");
    done[blockIdx.x] = 1;
}
