/* Decides which GPU code in a file's data sections is the file's own, and which is NVIDIA's. */
#pragma once

#include "core/index/decode.h"

/* Settles is_borrowed() for all fatbins of a file. It decodes only the first time. */
bool fatinspect_find_borrowed_code(const fatinspect_file *file, struct decoder *decoder,
                                   fatinspect_error **error);

/*
 * Whether it is embedded, and either part of an NVIDIA library, which picks its code by GPU, or
 * only input for a linker.
 */
static inline bool is_borrowed(const fatinspect_fatbin *fatbin)
{
    return facts_of(fatbin)->is_borrowed;
}
