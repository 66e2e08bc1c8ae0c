// Only sm_90a has this instruction.
__global__ void fence(int *done)
{
    asm volatile("wgmma.fence.sync.aligned;");
    *done = 1;
}
