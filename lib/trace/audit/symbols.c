#include "trace/audit/symbols.h"

#include "trace/audit/memory.h"

#include <string.h>

uintptr_t dynamic_value(const struct link_map *library, int64_t tag)
{
    for (const Elf64_Dyn *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has made these absolute, unless the section is read-only. */
static const void *table_of(const struct link_map *library, int64_t tag)
{
    uintptr_t address = dynamic_value(library, tag);
    return pointer_to(address && address < library->l_addr ? address + library->l_addr : address);
}

/* The symbols that a name can be among: its chain in the GNU hash table, or else all of them. */
static void find_candidates(const struct link_map *library, const char *name, uint32_t *first,
                            uint32_t *end)
{
    const uint32_t *table = table_of(library, DT_GNU_HASH);
    const uint32_t *old_table = table_of(library, DT_HASH);
    *first = 0;
    *end = old_table && !table ? old_table[1] : 0;
    if (!table || !table[0])
        return;
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
    const uint32_t *chains = buckets + table[0];
    *first = *end = buckets[hash % table[0]];
    for (bool is_last = !*first; !is_last; ++*end)
        is_last = chains[*end - table[1]] & 1;
}

const Elf64_Sym *find_symbol(const struct link_map *library, const char *name)
{
    const Elf64_Sym *symbols = table_of(library, DT_SYMTAB);
    const char *names = table_of(library, DT_STRTAB);
    uint32_t end;
    uint32_t i;
    for (find_candidates(library, name, &i, &end); i < end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
}

void *find_address(const struct link_map *library, const char *name)
{
    const Elf64_Sym *symbol = find_symbol(library, name);
    return symbol ? pointer_to(library->l_addr + symbol->st_value) : NULL;
}

struct relocations relocations_of(const struct link_map *library, bool of_calls)
{
    const Elf64_Rela *items = table_of(library, of_calls ? DT_JMPREL : DT_RELA);
    size_t count = dynamic_value(library, of_calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof *items;
    size_t without_symbol = of_calls ? 0 : dynamic_value(library, DT_RELACOUNT);
    return items && count > without_symbol
               ? (struct relocations){items + without_symbol, count - without_symbol}
               : (struct relocations){0};
}

const char *imported_name(const struct link_map *library, const Elf64_Rela *relocation)
{
    const Elf64_Sym *symbols = table_of(library, DT_SYMTAB);
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
    return symbol->st_name && symbol->st_shndx == SHN_UNDEF
               ? (const char *)table_of(library, DT_STRTAB) + symbol->st_name
               : NULL;
}
