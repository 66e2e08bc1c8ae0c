#include "elf_writer.h"

#include <string.h>

struct elf_writer start_elf(Elf64_Ehdr header)
{
    memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_ident[EI_VERSION] = EV_CURRENT;
    header.e_ehsize = sizeof header;
    header.e_phoff = header.e_phnum ? sizeof header : 0;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_shentsize = sizeof(Elf64_Shdr);

    struct elf_writer writer = {header};
    add_bytes(&writer.file, NULL, sizeof header + header.e_phnum * sizeof(Elf64_Phdr));
    add_bytes(&writer.table, NULL, sizeof(Elf64_Shdr));
    add_string(&writer.names, "");
    return writer;
}

uint32_t next_section(const struct elf_writer *writer)
{
    return (uint32_t)(writer->table.size / sizeof(Elf64_Shdr));
}

size_t add_section(struct elf_writer *writer, const char *name, Elf64_Shdr section,
                   struct blob data)
{
    pad_to(&writer->file, 8);
    section.sh_name = (uint32_t)add_string(&writer->names, name);
    section.sh_offset = writer->file.size;
    section.sh_addr = section.sh_flags & SHF_ALLOC ? LOAD_ADDRESS + section.sh_offset : 0;
    section.sh_size = data.size;
    if (section.sh_type != SHT_NOBITS)
        add_blob(&writer->file, data);
    add_bytes(&writer->table, &section, sizeof section);
    return section.sh_offset;
}

struct blob finish_elf(struct elf_writer *writer)
{
    uint32_t names = next_section(writer);
    add_section(writer, ".shstrtab", (Elf64_Shdr){.sh_type = SHT_STRTAB},
                joined(writer->names, blob_of(".shstrtab", sizeof ".shstrtab")));
    if (names + 1 < SHN_LORESERVE) {
        writer->header.e_shnum = (uint16_t)(names + 1);
        writer->header.e_shstrndx = (uint16_t)names;
    } else {
        writer->header.e_shstrndx = SHN_XINDEX;
        set_integer(writer->table, offsetof(Elf64_Shdr, sh_size), names + 1, 8);
        set_integer(writer->table, offsetof(Elf64_Shdr, sh_link), names, 4);
    }
    pad_to(&writer->file, 8);
    writer->header.e_shoff = writer->file.size;
    memcpy(writer->file.data, &writer->header, sizeof writer->header);
    return joined(writer->file, writer->table);
}

static size_t data_offset(struct blob elf, size_t header)
{
    return integer_at(elf, header + offsetof(Elf64_Shdr, sh_offset), 8);
}

size_t section_header(struct blob elf, const char *name)
{
    Elf64_Ehdr header;
    memcpy(&header, elf.data, sizeof header);
    size_t names = data_offset(elf, header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr));
    size_t at = header.e_shoff;
    while (strcmp((const char *)elf.data + names + integer_at(elf, at, 4), name) != 0)
        at += sizeof(Elf64_Shdr);
    return at;
}

size_t section_offset(struct blob elf, const char *name)
{
    return data_offset(elf, section_header(elf, name));
}

struct blob without_section_table(struct blob elf)
{
    struct blob rest = blob_of(elf.data, section_offset(elf, ".shstrtab"));
    set_integer(rest, offsetof(Elf64_Ehdr, e_shoff), 0, 8);
    set_integer(rest, offsetof(Elf64_Ehdr, e_shnum), 0, 2);
    set_integer(rest, offsetof(Elf64_Ehdr, e_shstrndx), 0, 2);
    return rest;
}
