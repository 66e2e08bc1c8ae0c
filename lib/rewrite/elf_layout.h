/*
 * Where all goes in a rewritten ELF file. The fatbins are packed at the start of their section, and
 * the rest of it is cut from the file. Its segment is split there, so that no other address
 * changes.
 */
#pragma once

#include "rewrite/headroom.h"
#include "rewrite/pointers.h"

/* What becomes of one section of fatbins. */
struct cut {
    size_t section;
    uint64_t used; /* by the fatbins, and by any evicted sections after them */
    uint64_t size; /* of the bytes at its end that leave the file */
};

struct elf_layout {
    struct elf_tables tables; /* with the new addresses; see below for the offsets */
    uint64_t *shifts;         /* by fatbin: how much nearer to the start of its section it comes */
    struct cut cuts[MOST_FATBIN_SECTIONS];
    size_t cut_count;
    struct headroom room;
    uint64_t held_back; /* bytes between the packed fatbins */
};

/* The offsets in `tables` are still those before the cuts. */
bool fatinspect_elf_lay_out(const struct pointers *pointers, const struct patchwork *containers,
                            struct elf_layout *layout, struct arena *arena,
                            fatinspect_error **error);
/* Then turns them into those after. `old` are the tables as they were read. */
void fatinspect_elf_apply_cuts(const struct elf_tables *old, struct elf_layout *layout);

static inline bool lies_in(const fatinspect_fatbin *fatbin, const Elf64_Shdr *section)
{
    return fatbin->offset - section->sh_offset < section->sh_size;
}
