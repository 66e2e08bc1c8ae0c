#include "rewrite/elf_layout.h"

enum {
    SMALLEST_PAGE = 4096
};

/* ---- Room for more program headers ---- */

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
static bool plan_headroom(const struct elf_tables *elf, uint64_t growth, const Elf64_Shdr *victim,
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
            return REFUSE(error, "another program header would leave a hole in the file, and "
                                 "patchelf breaks programs that have such a hole");
    return true;
}

static bool find_headroom(const struct elf_tables *elf, size_t new_segments, struct headroom *room,
                          fatinspect_error **error)
{
    uint64_t growth = new_segments * sizeof(Elf64_Phdr);
    if (!plan_headroom(elf, growth, NULL, room, error))
        return false;
    size_t tried = 0;
    FOR_EACH_SECTION (section, elf) {
        struct headroom other;
        if (is_loaders_table(section) && tried++ < MOST_IN_THE_WAY &&
            plan_headroom(elf, growth, section, &other, NULL) &&
            other.evicted_size < room->evicted_size)
            *room = other;
    }
    return check_hole(elf, room, error);
}

/* Moves the shifted sections, and the segments that describe them, in a copy of the tables. */
static void shift_sections(const struct headroom *room, struct elf_tables *elf)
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

/* ---- Cuts ---- */

/* Returns the new size of the section. */
static uint64_t pack(const struct pointers *pointers, const Elf64_Shdr *section,
                     const struct patchwork *containers, struct elf_layout *layout)
{
    uint64_t *shifts = layout->shifts;
    uint64_t filled = 0;
    uint64_t end = 0;
    FOR_EACH (fatbin, pointers->file->fatbins) {
        size_t i = fatinspect_fatbin_index(fatbin);
        if (!lies_in(fatbin, section))
            continue;
        uint64_t start = fatbin->offset - section->sh_offset;
        shifts[i] = pointers->ties[i] == TIE_RECORD ? (start - end) / 8 * 8 : 0;
        end = start - shifts[i] +
              (pointers->ties[i] == TIE_OTHER ? fatbin->size : containers[i].size);
        filled += containers[i].size;
    }
    layout->held_back += end - MIN(end, filled);
    return end;
}

/* The same for a section that moves. `cut->used` becomes what must stay at its old address. */
static uint64_t spread(const struct pointers *pointers, const Elf64_Shdr *section,
                       const struct patchwork *containers, struct cut *cut, uint64_t *shifts)
{
    uint64_t end = 0;
    FOR_EACH (fatbin, pointers->file->fatbins) {
        size_t i = fatinspect_fatbin_index(fatbin);
        if (!lies_in(fatbin, section))
            continue;
        uint64_t start = fatbin->offset - section->sh_offset;
        shifts[i] = start - round_up(end, 8);
        end = round_up(end, 8) + containers[i].size;
        if (pointers->ties[i] != TIE_RECORD && is_linked_elf(pointers->elf))
            cut->used = start + fatbin->size;
    }
    return end;
}

/* Code that uses a fatbin by its address would get the old one, and might not expect a larger. */
static bool check_growth(const struct pointers *pointers, const struct patchwork *containers,
                         bool *any_grows, fatinspect_error **error)
{
    bool is_used_directly = pointers->any_exported;
    FOR_EACH (fatbin, pointers->file->fatbins) {
        size_t i = fatinspect_fatbin_index(fatbin);
        bool grows = containers[i].size > fatbin->size;
        *any_grows |= grows;
        is_used_directly |= pointers->ties[i] == TIE_OTHER &&
                            (!is_linked_elf(pointers->elf) || (grows && !pointers->has_record[i]));
    }
    return !*any_grows || !is_used_directly ||
           REFUSE(error, "its fatbins cannot grow, because host code uses them without the CUDA "
                         "runtime, and may depend on their sizes");
}

/* Offsets must stay congruent to addresses. */
static uint64_t unit_of_cuts(const struct elf_tables *elf)
{
    uint64_t unit = is_linked_elf(elf) ? SMALLEST_PAGE : 8;
    FOR_EACH_SEGMENT (segment, elf)
        if (segment->p_type == PT_LOAD)
            unit = MAX(unit, segment->p_align);
    return unit;
}

/* How far into its segment the next section starts; 0 if there is none. */
static uint64_t rest_of_segment(const struct elf_tables *elf, const Elf64_Shdr *section,
                                const Elf64_Phdr *segment)
{
    uint64_t end = section->sh_addr + section->sh_size - segment->p_vaddr;
    uint64_t next = segment->p_memsz;
    FOR_EACH_SECTION (other, elf)
        if ((other->sh_flags & SHF_ALLOC) && other->sh_size &&
            other->sh_addr - segment->p_vaddr >= end)
            next = MIN(next, other->sh_addr - segment->p_vaddr);
    return next < segment->p_memsz ? next : 0;
}

/* Sets the size of each cut, and returns how many segments they split. */
static size_t measure_cuts(const struct elf_tables *elf, struct elf_layout *layout)
{
    uint64_t unit = unit_of_cuts(elf);
    size_t splits = 0;
    for (struct cut *cut = layout->cuts; cut < layout->cuts + layout->cut_count; cut++) {
        const Elf64_Shdr *section = &elf->sections[cut->section];
        const Elf64_Phdr *segment =
            fatinspect_elf_segment_of(elf, section->sh_offset, section->sh_size);
        cut->size = (section->sh_size - cut->used) / unit * unit;
        splits += cut->size && segment && rest_of_segment(elf, section, segment);
    }
    return splits;
}

/* Evicted sections go after the fatbins of the section that has the most room. */
static bool house_evicted(const struct elf_tables *elf, struct elf_layout *layout,
                          fatinspect_error **error)
{
    struct cut *cut = layout->cuts;
    for (size_t i = 0; i < layout->cut_count; i++)
        cut = layout->cuts[i].size > cut->size ? &layout->cuts[i] : cut;
    const Elf64_Shdr *host = &elf->sections[cut->section];
    uint64_t start = round_up(host->sh_addr + cut->used, 8) - host->sh_addr;
    if (layout->room.evicted_count && !range_fits(start, layout->room.evicted_size, host->sh_size))
        return REFUSE(error, "the space that would be saved is too small for the extra program "
                             "header that is needed");
    for (size_t i = 0; i < layout->room.evicted_count; i++) {
        Elf64_Shdr *section = &layout->tables.sections[layout->room.evicted[i]];
        section->sh_addr = host->sh_addr + start;
        section->sh_offset = host->sh_offset + start;
        cut->used = start + section->sh_size;
        start += round_up(section->sh_size, 8);
    }
    return true;
}

/* Gives a section the next place at the end of the file. `bias` turns offsets into addresses. */
static void append_section(struct elf_layout *layout, size_t index, uint64_t bias)
{
    Elf64_Shdr *section = &layout->tables.sections[index];
    uint64_t alignment = MIN(MAX(section->sh_addralign, 8U), (uint64_t)SMALLEST_PAGE);
    section->sh_offset = round_up(layout->end, alignment);
    if (is_linked_elf(&layout->tables))
        section->sh_addr = section->sh_offset + bias;
    layout->end = section->sh_offset + section->sh_size;
}

/* Puts the evicted sections and those that move into a new segment, above all others. */
static void append_moved(const struct pointers *pointers, struct elf_layout *layout)
{
    const struct elf_tables *old = pointers->elf;
    struct elf_tables *elf = &layout->tables;
    uint64_t unit = unit_of_cuts(old);
    uint64_t top = 0;
    FOR_EACH_SEGMENT (segment, old)
        top = MAX(top, segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_memsz : 0);
    uint64_t start = layout->end = round_up(layout->end, is_linked_elf(old) ? SMALLEST_PAGE : 8);
    uint64_t address = round_up(top, unit) + start % unit;
    Elf64_Phdr segment = {PT_LOAD, PF_R, start, address, address, .p_align = unit};
    for (size_t i = 0; i < layout->room.evicted_count; i++)
        append_section(layout, layout->room.evicted[i], address - start);
    for (const struct cut *cut = layout->cuts; cut < layout->cuts + layout->cut_count; cut++) {
        const Elf64_Shdr *before = &old->sections[cut->section];
        if (!cut->moves)
            continue;
        append_section(layout, cut->section, address - start);
        segment.p_flags |= before->sh_flags & SHF_WRITE ? PF_W : 0U;
        FOR_EACH (fatbin, pointers->file->fatbins)
            if (lies_in(fatbin, before))
                layout->shifts[fatinspect_fatbin_index(fatbin)] +=
                    before->sh_addr - elf->sections[cut->section].sh_addr;
        if (cut->used) { /* it gets its name with the section table */
            elf->sections[elf->header.e_shnum] = *before;
            elf->sections[elf->header.e_shnum++].sh_size = cut->used;
        }
    }
    segment.p_filesz = segment.p_memsz = layout->end - start;
    if (is_linked_elf(old))
        elf->segments[elf->header.e_phnum++] = segment;
}

static bool is_in_other_segment(const struct elf_tables *elf, const Elf64_Shdr *section,
                                const Elf64_Phdr *own)
{
    FOR_EACH_SEGMENT (segment, elf)
        if (segment != own && segment->p_filesz &&
            segment->p_offset < section->sh_offset + section->sh_size &&
            section->sh_offset < segment->p_offset + segment->p_filesz)
            return true;
    return false;
}

/* Ends the segment with what the cut leaves, and gives the rest of it a header of its own. */
static bool split_segment(const struct elf_tables *old, struct elf_tables *elf,
                          const struct cut *cut, fatinspect_error **error)
{
    const Elf64_Shdr *section = &old->sections[cut->section];
    Elf64_Phdr *segment = fatinspect_elf_segment_of(elf, section->sh_offset, section->sh_size);
    if (!segment || is_in_other_segment(elf, section, segment) ||
        section->sh_offset - segment->p_offset != section->sh_addr - segment->p_vaddr)
        return REFUSE(error, "its section %s is not an ordinary part of exactly one segment",
                      name_of_section(old, section));
    uint64_t rest = rest_of_segment(old, section, segment);
    if (rest) {
        memmove(segment + 1, segment,
                (size_t)(elf->segments + elf->header.e_phnum++ - segment) * sizeof *segment);
        segment[1].p_offset += rest;
        segment[1].p_vaddr += rest;
        segment[1].p_paddr += rest;
        segment[1].p_filesz -= MIN(rest, segment[1].p_filesz);
        segment[1].p_memsz -= rest;
    }
    segment->p_filesz = segment->p_memsz = section->sh_offset + cut->used - segment->p_offset;
    if (!segment->p_memsz)
        memmove(segment, segment + 1,
                (size_t)(elf->segments + --elf->header.e_phnum - segment) * sizeof *segment);
    return true;
}

/* `strip` wants a segment to start with a section, so one whose first section leaves must shrink.
 */
static bool changes_segment(const struct elf_tables *old, const struct cut *cut)
{
    const Elf64_Shdr *section = &old->sections[cut->section];
    const Elf64_Phdr *segment =
        fatinspect_elf_segment_of(old, section->sh_offset, section->sh_size);
    return is_linked_elf(old) &&
           (cut->size || (!cut->used && segment && segment->p_offset == section->sh_offset));
}

bool fatinspect_elf_lay_out(const struct pointers *pointers, const struct patchwork *containers,
                            struct elf_layout *layout, struct arena *arena,
                            fatinspect_error **error)
{
    const struct elf_tables *old = pointers->elf;
    struct elf_tables *elf = &layout->tables;
    layout->shifts =
        fatinspect_arena_alloc(arena, pointers->file->fatbins.count, sizeof(uint64_t), error);
    if (!layout->shifts || !fatinspect_elf_tables_copy(old, elf, arena, error) ||
        !check_growth(pointers, containers, &layout->any_moves, error))
        return false;
    FOR_EACH (section, pointers->sections) {
        struct cut *cut = &layout->cuts[layout->cut_count++];
        cut->section = (size_t)(*section - old->sections);
        cut->moves = layout->any_moves && equal(name_of_section(old, *section), ".nv_fatbin");
        if (!cut->moves)
            cut->used = pack(pointers, *section, containers, layout);
        elf->sections[cut->section].sh_size =
            cut->moves ? spread(pointers, *section, containers, cut, layout->shifts) : cut->used;
    }
    size_t new_segments = measure_cuts(old, layout) + (layout->any_moves && is_linked_elf(old));
    if (!find_headroom(old, new_segments, &layout->room, error) ||
        (!layout->any_moves && !house_evicted(old, layout, error)))
        return false;
    measure_cuts(old, layout);
    shift_sections(&layout->room, elf);
    for (size_t i = 0; i < layout->cut_count; i++)
        if (changes_segment(old, &layout->cuts[i]) &&
            !split_segment(old, elf, &layout->cuts[i], error))
            return false;
    layout->end = layout->body = MAX(layout->body, old->header.e_phnum ? layout->room.end : 0);
    if (layout->any_moves)
        append_moved(pointers, layout);
    FOR_EACH_SEGMENT (segment, elf)
        if (segment->p_type == PT_PHDR)
            segment->p_filesz = segment->p_memsz = elf->header.e_phnum * sizeof *segment;
    return true;
}

static uint64_t offset_after_cuts(const struct elf_tables *old, const struct elf_layout *layout,
                                  uint64_t offset)
{
    uint64_t gone = 0;
    for (const struct cut *cut = layout->cuts; cut < layout->cuts + layout->cut_count; cut++) {
        const Elf64_Shdr *section = &old->sections[cut->section];
        uint64_t start = section->sh_offset + section->sh_size - cut->size;
        gone += offset > start ? MIN(offset - start, cut->size) : 0;
    }
    return offset - gone;
}

void fatinspect_elf_apply_cuts(const struct elf_tables *old, struct elf_layout *layout)
{
    struct elf_tables *elf = &layout->tables;
    elf->header.e_phoff = offset_after_cuts(old, layout, elf->header.e_phoff);
    FOR_EACH_SECTION (section, elf)
        section->sh_offset = offset_after_cuts(old, layout, section->sh_offset);
    FOR_EACH_SEGMENT (segment, elf)
        segment->p_offset = offset_after_cuts(old, layout, segment->p_offset);
}
