/*
 * Finds the oldest GPU that a kernel's source could be built for, from the instructions that the
 * kernel uses.
 */
#pragma once

#include "core/image/code.h"

enum {
    FIRST_WITH_TENSOR_CORES = 70
};

/*
 * The oldest arch that has all its instructions; 0 if nothing speaks against any. Only those count
 * that a source must ask for: a compiler picks many others by itself for a newer target.
 */
unsigned fatinspect_kernel_oldest_arch(const fatinspect_kernel *kernel, struct target target);
