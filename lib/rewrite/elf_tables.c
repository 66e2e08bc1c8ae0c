#include "rewrite/elf_tables.h"

enum {
    MOST_SEGMENTS = 1024,
    MOST_SECTIONS = SHN_LORESERVE - MOST_NEW_HEADERS
};

static bool check_header(const Elf64_Ehdr *header, fatinspect_error **error)
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return REFUSE(error, "only files for x86-64 and aarch64 are rewritten");
    if (!header->e_shoff || !header->e_shstrndx)
        return REFUSE(error, "it has no section table");
    if (!header->e_shnum || header->e_shnum >= MOST_SECTIONS || header->e_phnum > MOST_SEGMENTS)
        return REFUSE(error, "it has too many sections or segments");
    return ((header->e_type == ET_REL ? !header->e_phnum
                                      : header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
            header->e_shstrndx < header->e_shnum && header->e_shentsize == sizeof(Elf64_Shdr) &&
            (!header->e_phnum || header->e_phentsize == sizeof(Elf64_Phdr))) ||
           REFUSE(error, "its ELF header is unusual");
}

static bool check_ranges(const struct elf_tables *elf, fatinspect_error **error)
{
    uint64_t total = 0;
    FOR_EACH_SECTION (section, elf) {
        total += MIN(size_in_file(section), elf->source->size);
        if (size_in_file(section) &&
            !range_fits(section->sh_offset, section->sh_size, elf->source->size))
            return REFUSE(error, "a section extends past the end of the file");
    }
    FOR_EACH_SEGMENT (segment, elf)
        if ((segment->p_filesz &&
             !range_fits(segment->p_offset, segment->p_filesz, elf->source->size)) ||
            (segment->p_type == PT_LOAD && segment->p_memsz < segment->p_filesz))
            return REFUSE(error,
                          "a segment extends past the end of the file, or has invalid sizes");
    return total <= elf->source->size || REFUSE(error, "its sections overlap");
}

static bool allocate_tables(struct elf_tables *elf, struct arena *arena, fatinspect_error **error)
{
    elf->segments = fatinspect_arena_alloc(arena, (size_t)elf->header.e_phnum + MOST_NEW_HEADERS,
                                           sizeof *elf->segments, error);
    elf->sections = fatinspect_arena_alloc(arena, (size_t)elf->header.e_shnum + MOST_NEW_HEADERS,
                                           sizeof *elf->sections, error);
    return elf->segments && elf->sections;
}

static bool read_names(struct elf_tables *elf, struct arena *arena, fatinspect_error **error)
{
    const Elf64_Shdr *table = &elf->sections[elf->header.e_shstrndx];
    uint8_t *names = fatinspect_arena_alloc(arena, size_in_file(table) + 1, 1, error);
    elf->names = (struct bytes){names, size_in_file(table)};
    return names &&
           fatinspect_source_read(elf->source, table->sh_offset, names, elf->names.size, error);
}

bool fatinspect_elf_tables_read(const struct source *source, struct elf_tables *elf,
                                struct arena *arena, fatinspect_error **error)
{
    Elf64_Ehdr *header = &elf->header;
    elf->source = source;
    return fatinspect_source_read(source, 0, header, sizeof *header, error) &&
           check_header(header, error) && allocate_tables(elf, arena, error) &&
           (!header->e_phnum ||
            fatinspect_source_read(source, header->e_phoff, elf->segments,
                                   header->e_phnum * sizeof *elf->segments, error)) &&
           fatinspect_source_read(source, header->e_shoff, elf->sections,
                                  header->e_shnum * sizeof *elf->sections, error) &&
           check_ranges(elf, error) && read_names(elf, arena, error);
}

bool fatinspect_elf_tables_copy(const struct elf_tables *elf, struct elf_tables *copy,
                                struct arena *arena, fatinspect_error **error)
{
    *copy = *elf;
    if (!allocate_tables(copy, arena, error))
        return false;
    memcpy(copy->segments, elf->segments, elf->header.e_phnum * sizeof *elf->segments);
    memcpy(copy->sections, elf->sections, elf->header.e_shnum * sizeof *elf->sections);
    return true;
}

size_t fatinspect_elf_section_named(const struct elf_tables *elf, const char *name)
{
    FOR_EACH_SECTION (section, elf)
        if (equal(name_of_section(elf, section), name))
            return (size_t)(section - elf->sections);
    return 0;
}

Elf64_Phdr *fatinspect_elf_segment_of(const struct elf_tables *elf, uint64_t offset, uint64_t size)
{
    FOR_EACH_SEGMENT (segment, elf)
        if (segment->p_type == PT_LOAD && offset >= segment->p_offset &&
            range_fits(offset - segment->p_offset, size, segment->p_filesz))
            return segment;
    return NULL;
}

bool fatinspect_elf_each_entry(const struct elf_tables *elf, const Elf64_Shdr *section,
                               size_t entry_size, table_entry_fn receive, void *data,
                               fatinspect_error **error)
{
    _Alignas(uint64_t) uint8_t raw[48 * 1024];
    uint64_t end = section->sh_offset + size_in_file(section) / entry_size * entry_size;
    for (uint64_t at = section->sh_offset; at < end;) {
        struct bytes rest;
        if (!fatinspect_source_peek(elf->source, at, end, raw, sizeof raw / entry_size * entry_size,
                                    &rest, error))
            return false;
        for (struct bytes entry; bytes_take(&rest, entry_size, &entry); at += entry_size)
            if (!receive(entry.data, at, data, error))
                return false;
    }
    return true;
}
