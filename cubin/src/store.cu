// A minimal kernel that stores one value, so that a test can see that it ran.
extern "C" __global__ void probe(unsigned *out)
{
    *out = 1;
}
