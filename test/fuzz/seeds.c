/* Writes the samples into a folder, for the fuzzers to start from. */
#include "samples.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    for (int i = 0; i < sample_count; i++) {
        struct sample sample = sample_at(i);
        write_file(argv[1], sample.name, sample.bytes);
    }
    release_kept(0);
    return 0;
}
