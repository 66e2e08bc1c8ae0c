/* Checks the option structs that a caller fills in, and supplies the default limits. */
#pragma once

#include "fatinspect.h"

/*
 * Copies a struct that starts with its size. Fields that an older caller lacks become zero; fields
 * that only a newer caller knows must be zero. `theirs` may be NULL.
 */
bool fatinspect_sized_copy(void *ours, size_t our_size, const void *theirs, const char *type,
                           fatinspect_error **error);

/* Refuses flags outside `known`. */
bool fatinspect_flags_check(unsigned flags, unsigned known, fatinspect_error **error);

/* Copies the caller's options, and puts each default in place of a zero. */
bool fatinspect_options_resolve(fatinspect_options *options, const fatinspect_options *theirs,
                                fatinspect_error **error);
