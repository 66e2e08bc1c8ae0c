/*
 * Finds everything that points to the fatbins of an ELF file. That decides which fatbins may move.
 */
#pragma once

#include "rewrite/elf_tables.h"

#define NO_FATBIN SIZE_MAX

/* The strongest counts. */
enum tie {
    TIE_NOT_SEEN, /* it keeps its address, for whatever we have missed */
    TIE_RECORD,   /* only the runtime's records lead to it: it may move */
    TIE_OTHER     /* host code may use it with its old size: it keeps its address and its room */
};

/* A word of 64 bits in the file that must follow a fatbin. */
struct pointer {
    uint64_t offset;
    size_t fatbin;
    size_t base;    /* for an addend, the fatbin at which its symbol lies; else NO_FATBIN */
    bool is_size;   /* of a symbol */
    bool is_direct; /* host code may read through it, so it stays at the old address */
};

/* With `file` and `elf` set, all zero is empty. */
struct pointers {
    const fatinspect_file *file;
    const struct elf_tables *elf;
    ARRAY(const Elf64_Shdr *) sections; /* that hold fatbins, by offset */
    enum tie *ties;                     /* by fatbin */
    bool *has_record;                   /* likewise */
    ARRAY(struct pointer) list;         /* by offset */
    bool any_exported;                  /* a global symbol gives the size of a fatbin */
};

/* Looks at the symbols, the relocations and the records. Release `pointers` in any case. */
bool fatinspect_pointers_find(struct pointers *pointers, fatinspect_error **error);
void fatinspect_pointers_release(struct pointers *pointers);
/* In a linked file: the fatbin within which, or after which, an address of their sections lies. */
const fatinspect_fatbin *fatinspect_fatbin_near(const struct pointers *pointers, uint64_t address,
                                                uint64_t *distance);

static inline void tie(struct pointers *pointers, const fatinspect_fatbin *fatbin, enum tie how)
{
    enum tie *known = &pointers->ties[fatinspect_fatbin_index(fatbin)];
    *known = MAX(*known, how);
    pointers->has_record[fatinspect_fatbin_index(fatbin)] |= how == TIE_RECORD;
}

/* ---- hidden_pointers.c ---- */

/* Ties each fatbin that it finds so. A chance match only keeps one from moving. */
bool fatinspect_find_hidden_pointers(struct pointers *pointers, fatinspect_error **error);
