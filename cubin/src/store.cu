// The least that a kernel can do and still be seen to have run.
extern "C" __global__ void probe(unsigned *out)
{
    *out = 1;
}
