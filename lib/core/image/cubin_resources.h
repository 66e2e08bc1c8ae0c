/*
 * Reads the registers and memory that each function of a cubin uses, including functions that are
 * not kernels.
 */
#pragma once

#include "core/image/cubin_elf.h"

bool fatinspect_cubin_walk_resources(struct bytes bytes, fatinspect_resources_fn receive,
                                     void *data, fatinspect_error **error);
