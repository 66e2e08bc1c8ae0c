/*
 * Finds the symbols of a 64-bit ELF file that describe its GPU code. The symbol tables are read in
 * pieces.
 */
#pragma once

#include "core/host/layout.h"

/* Sets `lacks_device_link` in the layout. */
bool fatinspect_elf_find_missing_link(const struct source *source, struct layout *layout,
                                      fatinspect_error **error);

/* Takes the place in the file of a local symbol, and the name of the object that defined it. */
typedef bool (*placed_symbol_fn)(uint64_t offset, const char *object, void *data,
                                 fatinspect_error **error);

/* Hands over each local symbol that lies in a section of fatbins. A stripped file has none. */
bool fatinspect_elf_each_fatbin_symbol(const struct source *source, const struct layout *layout,
                                       placed_symbol_fn receive, void *data,
                                       fatinspect_error **error);

/* Takes the function in which the offset with this index lies, and whether it starts there. */
typedef bool (*function_fn)(size_t index, bool is_start, const char *name, void *data,
                            fatinspect_error **error);

/* Hands over the functions at some offsets of the file, as far as its symbols tell. */
bool fatinspect_elf_functions_at(const struct source *source, const struct layout *layout,
                                 const uint64_t *offsets, size_t count, function_fn receive,
                                 void *data, fatinspect_error **error);
