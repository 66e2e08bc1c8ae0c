#include "rewrite/headroom.h"

/* Only program headers lead to these, and they hold no address. */
static bool can_shift(const struct elf_tables *elf, const Elf64_Shdr *section)
{
    static const char *const names[] = {
        ".interp",   ".note.gnu.", ".note.ABI-tag", ".note.package", ".note.dlopen",
        ".note.go.", NULL};
    return section->sh_addralign <= 8 && starts_with_any(name_of_section(elf, section), names);
}

/* Only the dynamic section leads to these. */
static bool is_loaders_table(const Elf64_Shdr *section)
{
    static const uint32_t types[] = {SHT_HASH,       SHT_GNU_HASH,   SHT_DYNSYM,     SHT_STRTAB,
                                     SHT_GNU_versym, SHT_GNU_verdef, SHT_GNU_verneed};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (section->sh_type == types[i])
            return (section->sh_flags & SHF_ALLOC) && section->sh_addralign <= 8;
    return false;
}

/* The first section that has bytes at `offset` or after it, or NULL. */
static const Elf64_Shdr *next_section(const struct elf_tables *elf, uint64_t offset)
{
    const Elf64_Shdr *next = NULL;
    FOR_EACH_SECTION (section, elf)
        if (size_in_file(section) && section->sh_offset + section->sh_size > offset &&
            (!next || section->sh_offset < next->sh_offset))
            next = section;
    return next;
}

/* The table `victim` moves out, and the others move up. With NULL, all in the way move out. */
static bool plan(const struct elf_tables *elf, uint64_t growth, const Elf64_Shdr *victim,
                 struct headroom *room, fatinspect_error **error)
{
    uint64_t start = elf->header.e_phoff;
    uint64_t passed = start + elf->header.e_phnum * sizeof(Elf64_Phdr);
    uint64_t needed = passed + growth;
    *room = (struct headroom){growth};
    for (const Elf64_Shdr *section;
         growth && (section = next_section(elf, passed)) && section->sh_offset < needed;) {
        size_t index = (size_t)(section - elf->sections);
        if (section->sh_offset < passed ||
            room->shifted_count + room->evicted_count == MOST_IN_THE_WAY ||
            !(can_shift(elf, section) || is_loaders_table(section)))
            return REFUSE(error, "its section %.64s leaves no room for another program header",
                          name_of_section(elf, section));
        passed = section->sh_offset + section->sh_size;
        if (can_shift(elf, section) || (victim && section != victim)) {
            room->shifted[room->shifted_count++] = index;
            needed = passed + growth;
        } else {
            room->evicted[room->evicted_count++] = index;
            room->evicted_size += round_up(section->sh_size, 8);
        }
    }
    room->end = MAX(needed, passed);
    return !growth || !fatinspect_elf_segment_of(elf, start, 1) ||
           fatinspect_elf_segment_of(elf, start, room->end - start) ||
           REFUSE(error, "its first segment leaves no room for another program header");
}

/*
 * In a program with fixed addresses, patchelf 0.14 moves .dynamic into any hole here that is large
 * enough. That memory is read-only, so the program would then crash.
 */
static bool check_hole(const struct elf_tables *elf, const struct headroom *room,
                       fatinspect_error **error)
{
    FOR_EACH_SECTION (section, elf)
        if (elf->header.e_type == ET_EXEC && section->sh_type == SHT_DYNAMIC &&
            room->evicted_size > room->growth + section->sh_size)
            return REFUSE(error, "another program header would leave a hole in it, and patchelf "
                                 "breaks programs that have one");
    return true;
}

bool fatinspect_headroom_plan(const struct elf_tables *elf, size_t new_segments,
                              struct headroom *room, fatinspect_error **error)
{
    uint64_t growth = new_segments * sizeof(Elf64_Phdr);
    if (!plan(elf, growth, NULL, room, error))
        return false;
    size_t tried = 0;
    FOR_EACH_SECTION (section, elf) {
        struct headroom other;
        if (is_loaders_table(section) && tried++ < MOST_IN_THE_WAY &&
            plan(elf, growth, section, &other, NULL) && other.evicted_size < room->evicted_size)
            *room = other;
    }
    return check_hole(elf, room, error);
}

void fatinspect_headroom_shift(const struct headroom *room, struct elf_tables *elf)
{
    /* From the last, so that no segment is taken for that of the next section. */
    for (size_t i = room->shifted_count; i-- > 0;) {
        Elf64_Shdr *section = &elf->sections[room->shifted[i]];
        FOR_EACH_SEGMENT (segment, elf) {
            if (segment->p_type == PT_LOAD || !segment->p_filesz ||
                segment->p_offset != section->sh_offset)
                continue;
            segment->p_offset += room->growth;
            segment->p_vaddr += room->growth;
            segment->p_paddr += room->growth;
        }
        section->sh_offset += room->growth;
        section->sh_addr += room->growth;
    }
}
