/* Finds the name of the source file that a fatbin was compiled from, if the binary records it. */
#pragma once

#include "core/index/file.h"

/*
 * Goes by the entries' identifiers, the host's symbols, the module ids and the name of an archive's
 * member, and decodes nothing. `*name`, such as "layernorm.cu", may be NULL.
 */
bool fatinspect_fatbin_stated_source(const fatinspect_fatbin *fatbin, const char **name,
                                     fatinspect_error **error);
