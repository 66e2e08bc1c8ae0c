/* A fuzz target is one file that defines this. */
#pragma once

#include "blob.h"
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
