/* Small valid inputs of every format. Fuzzers start from them, and tests corrupt them. */
#pragma once

#include "blob.h"

struct sample {
    const char *name;
    struct blob bytes;
};

extern const int sample_count;

struct sample sample_at(int index);
