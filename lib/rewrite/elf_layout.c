#include "rewrite/elf_layout.h"

enum {
    SMALLEST_PAGE = 4096
};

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
        return REFUSE(error, "too little would be cut to make room for another program header");
    for (size_t i = 0; i < layout->room.evicted_count; i++) {
        Elf64_Shdr *section = &layout->tables.sections[layout->room.evicted[i]];
        section->sh_addr = host->sh_addr + start;
        section->sh_offset = host->sh_offset + start;
        cut->used = start + section->sh_size;
        start += round_up(section->sh_size, 8);
    }
    return true;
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
        return REFUSE(error, "its section %s is not simply a part of one segment",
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
    return true;
}

bool fatinspect_elf_lay_out(const struct pointers *pointers, const struct patchwork *containers,
                            struct elf_layout *layout, struct arena *arena,
                            fatinspect_error **error)
{
    const struct elf_tables *old = pointers->elf;
    struct elf_tables *elf = &layout->tables;
    layout->shifts =
        fatinspect_arena_alloc(arena, pointers->file->fatbins.count, sizeof(uint64_t), error);
    if (!layout->shifts || !fatinspect_elf_tables_copy(old, elf, arena, error))
        return false;
    FOR_EACH (section, pointers->sections) {
        struct cut cut = {(size_t)(*section - old->sections),
                          pack(pointers, *section, containers, layout)};
        elf->sections[cut.section].sh_size = cut.used;
        layout->cuts[layout->cut_count++] = cut;
    }
    if (!fatinspect_headroom_plan(old, measure_cuts(old, layout), &layout->room, error) ||
        !house_evicted(old, layout, error))
        return false;
    measure_cuts(old, layout);
    fatinspect_headroom_shift(&layout->room, elf);
    for (size_t i = 0; is_linked_elf(old) && i < layout->cut_count; i++)
        if (layout->cuts[i].size && !split_segment(old, elf, &layout->cuts[i], error))
            return false;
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
