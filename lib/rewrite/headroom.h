/*
 * Room for more program headers. `strip` and old kernels want the table where it is, so the
 * sections that follow it give way: they move up a little, and the smallest of the loader's tables
 * that frees enough room moves out.
 */
#pragma once

#include "rewrite/elf_tables.h"

enum {
    MOST_IN_THE_WAY = 16
};

struct headroom {
    uint64_t growth;                                /* of the table */
    uint64_t end;                                   /* of all that changes with it, in the file */
    size_t shifted[MOST_IN_THE_WAY], shifted_count; /* sections that move by `growth`, in order */
    size_t evicted[MOST_IN_THE_WAY], evicted_count; /* and those that need a new place */
    uint64_t evicted_size;                          /* with padding to 8 bytes */
};

bool fatinspect_headroom_plan(const struct elf_tables *elf, size_t new_segments,
                              struct headroom *room, fatinspect_error **error);
/* Moves the shifted sections, and the segments that describe them, in a copy of the tables. */
void fatinspect_headroom_shift(const struct headroom *room, struct elf_tables *elf);
