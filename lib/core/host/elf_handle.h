/*
 * Lets libelf read from any source. libelf itself reads only a whole file or a block of memory. For
 * other sources, libelf gets a block of the same size, which holds only the parts that it needs.
 */
#pragma once

#include "core/io/source.h"

#include <gelf.h>

struct elf_handle {
    Elf *elf;
    const struct source *source;
    char *partial_copy; /* NULL if libelf reads the source itself */
};

/* Provides the header and the section table. Call fatinspect_elf_end() whatever this returns. */
bool fatinspect_elf_begin(struct elf_handle *handle, const struct source *source,
                          fatinspect_error **error);
/* Call this before libelf reads any other range. What lies past the end is ignored. */
bool fatinspect_elf_provide(struct elf_handle *handle, uint64_t offset, uint64_t size,
                            fatinspect_error **error);
void fatinspect_elf_end(struct elf_handle *handle);
/* Fails with libelf's last message, as the cause of `what`. */
bool fatinspect_elf_failed(const char *what, fatinspect_error **error);
