/* Reads the kernels of a cubin. */
#pragma once

#include "core/image/code.h"

bool fatinspect_cubin_parse(struct bytes bytes, const fatinspect_options *limits, struct code *code,
                            fatinspect_error **error);
