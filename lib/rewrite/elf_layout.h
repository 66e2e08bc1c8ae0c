/*
 * Plans the layout of a rewritten ELF file. The fatbins are packed at the start of their section,
 * and the rest of the section is cut from the file. The segment is split there, so that no other
 * address changes. If the fatbins grow, their section moves into a new segment at the end of the
 * file, and its old place is cut in the same way.
 */
#pragma once

#include "rewrite/pointers.h"

enum {
    MOST_IN_THE_WAY = 16
};

/*
 * Room for more program headers. `strip` and old kernels want the table where it is, so the
 * sections that follow it give way: they move up a little, and the smallest of the loader's tables
 * that frees enough room moves out.
 */
struct headroom {
    uint64_t growth;                                /* of the table */
    uint64_t end;                                   /* of all that changes with it, in the file */
    size_t shifted[MOST_IN_THE_WAY], shifted_count; /* sections that move by `growth`, in order */
    size_t evicted[MOST_IN_THE_WAY], evicted_count; /* and those that need a new place */
    uint64_t evicted_size;                          /* with padding to 8 bytes */
};

/* What becomes of one section of fatbins. */
struct cut {
    size_t section;
    uint64_t used; /* by the fatbins, and by any evicted sections after them */
    uint64_t size; /* of the bytes at its end that leave the file */
    bool moves;    /* then `used` is what stays behind, for fatbins that must keep their address */
};

struct elf_layout {
    struct elf_tables tables; /* with the new addresses; see below for the offsets */
    uint64_t *shifts;         /* by fatbin: how much its address falls, modulo 2 to the 64 */
    struct cut cuts[MOST_FATBIN_SECTIONS];
    size_t cut_count;
    struct headroom room;
    uint64_t held_back; /* bytes between the packed fatbins */
    uint64_t body;      /* given by the caller: the end of all in the old file that is copied */
    uint64_t end;       /* the same, with the sections that have moved there */
    bool any_moves;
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
