/* Writes 64-bit little-endian ELF, for cubins and for host files. */
#pragma once

#include "blob.h"

#include <elf.h>

enum {
    LOAD_ADDRESS = 0x400000 /* of the file's first byte */
};

struct elf_writer {
    Elf64_Ehdr header;
    struct blob file, table, names;
};

/* Leaves room for `header.e_phnum` program headers after the ELF header. */
struct elf_writer start_elf(Elf64_Ehdr header);
/* The index that the next section will have. */
uint32_t next_section(const struct elf_writer *writer);
/* Fills in the section's name, place and size, and returns its offset. */
size_t add_section(struct elf_writer *writer, const char *name, Elf64_Shdr section,
                   struct blob data);
/* Ends the file with its section table, using extended numbering if it must. */
struct blob finish_elf(struct elf_writer *writer);

/* Where the header of the first section with this name lies in a finished file. */
size_t section_header(struct blob elf, const char *name);
/* Where its contents lie. */
size_t section_offset(struct blob elf, const char *name);
struct blob without_section_table(struct blob elf);
