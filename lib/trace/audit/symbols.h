/*
 * Looks up the symbols of a loaded library. dlsym() is not used, because it takes the loader's
 * lock.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The value of an entry in the dynamic section, or 0. */
uintptr_t dynamic_value(const struct link_map *library, int64_t tag);
/* The symbol by which the library defines `name`, or NULL. */
const Elf64_Sym *find_symbol(const struct link_map *library, const char *name);
/* Its address, or NULL. */
void *find_address(const struct link_map *library, const char *name);

struct relocations {
    const Elf64_Rela *items;
    size_t count;
};

/* Those of its data, or else those of its procedure linkage table. */
struct relocations relocations_of(const struct link_map *library, bool of_calls);
/* The name of the symbol, from another library, that a relocation asks for; or NULL. */
const char *imported_name(const struct link_map *library, const Elf64_Rela *relocation);
