/*
 * Allocates and accesses memory in the traced process. malloc() is not used, because it would not
 * be safe across fork().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Arguments, and the loader's tables, hold addresses as numbers. */
static inline void *pointer_to(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Zeroed pages, which take no room until they are used. NULL on failure. */
void *pages_new(size_t size);
void pages_free(void *pages, size_t size);
/* Whether these bytes can be read without a crash. */
bool is_readable(const void *start, size_t size);
/* Changes a word, even in memory that is read-only, without making that writable. */
bool overwrite_word(const void *place, uintptr_t value);
