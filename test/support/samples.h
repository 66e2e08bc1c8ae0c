/* Small sound inputs of every format, for the fuzzers to start from and for tests to spoil. */
#pragma once

#include "blob.h"

struct sample {
    const char *name;
    struct blob bytes;
};

extern const int sample_count;

struct sample sample_at(int index);
