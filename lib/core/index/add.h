/* Adds the fatbin, cubin or PTX at one offset of a file to the index of that file. */
#pragma once

#include "core/index/file.h"

/* Adds the fatbin at `offset`. `*size` is set as soon as its header proves sound. */
bool fatinspect_add_fatbin_at(fatinspect_file *file, struct region region, uint64_t offset,
                              uint64_t *size, fatinspect_error **error);
/*
 * Parses the cubin or PTX text that `place` holds, and presents it as a fatbin with one image.
 * `bytes` is its expanded form, with a NUL after it.
 */
bool fatinspect_add_expanded(fatinspect_file *file, struct region place, fatinspect_kind kind,
                             fatinspect_compression compression, struct bytes bytes,
                             fatinspect_error **error);
/* The same where it is not compressed. */
bool fatinspect_add_bare(fatinspect_file *file, struct region place, fatinspect_kind kind,
                         fatinspect_error **error);
