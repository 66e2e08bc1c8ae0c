/*
 * Decides whether machine code can use more stack than its cubin states. If a kernel recurses,
 * calls through a pointer or uses alloca, newer compilers state only the kernel's own frame.
 */
#pragma once

#include "core/image/code.h"

/* Sets `has_open_stack` in the kernels of a cubin that was just parsed. */
bool fatinspect_find_open_stacks(struct code *code, fatinspect_error **error);
