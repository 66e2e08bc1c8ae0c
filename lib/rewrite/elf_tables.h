/*
 * Reads and checks the headers of an ELF file that will be rewritten. libelf is not used, because
 * it would keep the whole file in memory to write it.
 */
#pragma once

#include "rewrite/job.h"

#include <elf.h>

#ifndef SHT_RELR
#define SHT_RELR 19
#endif

struct elf_tables {
    const struct source *source;
    Elf64_Ehdr header;
    Elf64_Phdr *segments; /* both have room for MOST_NEW_HEADERS more */
    Elf64_Shdr *sections;
    struct bytes names;
};

enum {
    MOST_FATBIN_SECTIONS = 8,
    MOST_NEW_HEADERS = MOST_FATBIN_SECTIONS + 1
};

/* Refuses what the writer does not know, and tables that point outside the file. */
bool fatinspect_elf_tables_read(const struct source *source, struct elf_tables *elf,
                                struct arena *arena, fatinspect_error **error);
/* A copy to change. */
bool fatinspect_elf_tables_copy(const struct elf_tables *elf, struct elf_tables *copy,
                                struct arena *arena, fatinspect_error **error);
/* The index of the first section with this name, or 0. */
size_t fatinspect_elf_section_named(const struct elf_tables *elf, const char *name);
/* The loaded segment whose bytes in the file include this range, or NULL. */
Elf64_Phdr *fatinspect_elf_segment_of(const struct elf_tables *elf, uint64_t offset, uint64_t size);

/* Takes one entry of a section, with its offset in the file. */
typedef bool (*table_entry_fn)(const void *entry, uint64_t offset, void *data,
                               fatinspect_error **error);

/* `entry_size` is a multiple of 8, and each entry is aligned to that. */
bool fatinspect_elf_each_entry(const struct elf_tables *elf, const Elf64_Shdr *section,
                               size_t entry_size, table_entry_fn receive, void *data,
                               fatinspect_error **error);

#define FOR_EACH_SECTION(section, elf)                                                             \
    for (Elf64_Shdr * (section) = (elf)->sections + 1;                                             \
         (section) < (elf)->sections + (elf)->header.e_shnum; (section)++)

#define FOR_EACH_SEGMENT(segment, elf)                                                             \
    for (Elf64_Phdr * (segment) = (elf)->segments;                                                 \
         (segment) < (elf)->segments + (elf)->header.e_phnum; (segment)++)

static inline const char *name_of_section(const struct elf_tables *elf, const Elf64_Shdr *section)
{
    return (const char *)string_at(elf->names, section->sh_name).data;
}

static inline uint64_t size_in_file(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL ? 0 : section->sh_size;
}

static inline bool is_fatbin_section(const struct elf_tables *elf, const Elf64_Shdr *section)
{
    const char *name = name_of_section(elf, section);
    return size_in_file(section) && (equal(name, ".nv_fatbin") || equal(name, "__nv_relfatbin"));
}

/* nvcc puts the records of Tile code in .nvFatBinSegmentAlt. */
static inline bool is_record_section(const struct elf_tables *elf, const Elf64_Shdr *section)
{
    return starts_with(name_of_section(elf, section), ".nvFatBinSegment");
}

static inline bool is_symbol_table(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM;
}

static inline bool is_linked_elf(const struct elf_tables *elf)
{
    return elf->header.e_type != ET_REL;
}
