/* The resources of all functions of a cubin, kernels or not. */
#pragma once

#include "core/image/cubin_elf.h"

bool fatinspect_cubin_walk_resources(struct bytes bytes, fatinspect_resources_fn receive,
                                     void *data, fatinspect_error **error);
