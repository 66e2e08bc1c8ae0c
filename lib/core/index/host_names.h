/*
 * Finds the kernels that a file's host code registers with the CUDA runtime. The host code passes
 * the mangled name of each kernel, so the names are strings in its data, and `strip` keeps them.
 */
#pragma once

#include "core/index/decode.h"

/*
 * Whether the data holds this name. A name that is not mangled always counts as held, since any
 * longer string may end in it.
 */
bool fatinspect_host_has_name(const fatinspect_file *file, const char *name, bool *has,
                              fatinspect_error **error);

/*
 * Under --enable-tile, nvcc registers Tile kernels with a fatbin of their own, and leaves that
 * empty if no target can run them. For the first such fatbin of a file, this adds the kernels that
 * the host code names and no image has. It adds nothing for any other fatbin.
 */
bool fatinspect_add_codeless_kernels(const fatinspect_fatbin *fatbin, struct code *code,
                                     fatinspect_error **error);
