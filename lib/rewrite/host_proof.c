/* Verifies that nothing except the fatbins has changed in a rewritten ELF file. */
#include "rewrite/pointers.h"
#include "rewrite/proof.h"

#include <stdlib.h>

struct host {
    struct elf_tables elf;
    struct pointers pointers;
};

struct comparison_of_hosts {
    struct host old, now;
    const struct selection *selection;
    const Elf64_Shdr *section; /* the old one in hand */
};

bool fatinspect_compare_sources(struct source first, struct source second, difference_fn excuse,
                                void *data, bool *are_same, fatinspect_error **error)
{
    enum {
        BLOCK_SIZE = 256 * 1024
    };
    struct buffer buffers[2] = {0};
    bool ok = true;
    *are_same = first.size == second.size;
    for (uint64_t at = 0; ok && *are_same && at < first.size; at += BLOCK_SIZE) {
        struct bytes a;
        struct bytes b;
        uint64_t size = MIN(first.size - at, (uint64_t)BLOCK_SIZE);
        ok = fatinspect_source_load(&first, at, size, &buffers[0], &a, error) &&
             fatinspect_source_load(&second, at, size, &buffers[1], &b, error);
        if (!ok || !bytes_order(a, b))
            continue;
        *are_same = excuse && size % 8 == 0;
        for (size_t i = 0; *are_same && i < size; i += 8)
            *are_same =
                u64_at(a, i) == u64_at(b, i) || excuse(at + i, u64_at(a, i), u64_at(b, i), data);
    }
    free(buffers[0].data);
    free(buffers[1].data);
    return ok;
}

static int compare_offsets(const void *offset, const void *pointer)
{
    return ORDER(*(const uint64_t *)offset, ((const struct pointer *)pointer)->offset);
}

/* A word may differ if it leads to a fatbin, or into a section that has moved by just as much. */
static bool may_differ(uint64_t within, uint64_t before, uint64_t after, void *data)
{
    const struct comparison_of_hosts *hosts = data;
    const struct pointers *pointers = &hosts->old.pointers;
    uint64_t offset = hosts->section->sh_offset + within;
    if (pointers->list.count && bsearch(&offset, pointers->list.items, pointers->list.count,
                                        sizeof(struct pointer), compare_offsets))
        return true;
    if (!is_symbol_table(hosts->section) && hosts->section->sh_type != SHT_DYNAMIC)
        return false;
    FOR_EACH_SECTION (old, &hosts->old.elf) {
        const Elf64_Shdr *now = &hosts->now.elf.sections[old - hosts->old.elf.sections];
        if (before - old->sh_addr <= old->sh_size && after - now->sh_addr == before - old->sh_addr)
            return true;
    }
    return false;
}

/* The permissions with which a section is loaded at its address; 0 if it is not. */
static uint32_t permissions_of(const struct elf_tables *elf, const Elf64_Shdr *section)
{
    FOR_EACH_SEGMENT (segment, elf) {
        uint64_t within = section->sh_addr - segment->p_vaddr;
        bool has_bytes = section->sh_type != SHT_NOBITS;
        if (segment->p_type == PT_LOAD && (section->sh_flags & SHF_ALLOC) && section->sh_size &&
            range_fits(within, section->sh_size,
                       has_bytes ? segment->p_filesz : segment->p_memsz) &&
            (!has_bytes || section->sh_offset == segment->p_offset + within))
            return segment->p_flags;
    }
    return 0;
}

/* Fatbins and the loader's tables may move, and need only be readable there. */
static bool is_placed_alike(const struct comparison_of_hosts *hosts, const Elf64_Shdr *old,
                            const Elf64_Shdr *now)
{
    uint32_t before = permissions_of(&hosts->old.elf, old);
    uint32_t after = permissions_of(&hosts->now.elf, now);
    bool is_program = (old->sh_type == SHT_PROGBITS || old->sh_type == SHT_NOBITS) &&
                      !equal(name_of_section(&hosts->old.elf, old), ".interp") &&
                      !(hosts->selection->additions && is_fatbin_section(&hosts->old.elf, old));
    bool takes_no_room = old->sh_type == SHT_NOBITS && (old->sh_flags & SHF_TLS);
    return old->sh_type == now->sh_type && old->sh_flags == now->sh_flags &&
           old->sh_link == now->sh_link && old->sh_info == now->sh_info &&
           (old->sh_addr == now->sh_addr ? before == after || takes_no_room
                                         : !is_program && (after & PF_R));
}

static bool compare_sections(struct comparison_of_hosts *hosts, fatinspect_error **error)
{
    const struct elf_tables *elf = &hosts->old.elf;
    if (hosts->now.elf.header.e_shnum < elf->header.e_shnum ||
        hosts->now.elf.header.e_entry != elf->header.e_entry)
        return DISPROVED(error, "its ELF header has changed");
    FOR_EACH_SECTION (old, elf) {
        const Elf64_Shdr *now = &hosts->now.elf.sections[old - elf->sections];
        bool is_names = old - elf->sections == elf->header.e_shstrndx; /* which may gain one */
        bool are_same = is_placed_alike(hosts, old, now);
        hosts->section = old;
        if (are_same && !is_fatbin_section(elf, old) &&
            !equal(name_of_section(elf, old), SLIM_MARK_SECTION) &&
            !fatinspect_compare_sources(
                source_part(elf->source, old->sh_offset, size_in_file(old)),
                source_part(hosts->now.elf.source, now->sh_offset,
                            is_names ? MIN(old->sh_size, size_in_file(now)) : size_in_file(now)),
                may_differ, hosts, &are_same, error))
            return false;
        if (!are_same)
            return DISPROVED(error, "a section of the host code has changed");
    }
    return true;
}

static bool is_congruent(const Elf64_Phdr *segment)
{
    return segment->p_align < 2 || (segment->p_vaddr - segment->p_offset) % segment->p_align == 0;
}

/* Each segment that is not loaded by itself must still describe the same bytes. */
static bool compare_segments(const struct comparison_of_hosts *hosts, fatinspect_error **error)
{
    const struct elf_tables *elf = &hosts->now.elf;
    const Elf64_Phdr *old = hosts->old.elf.segments;
    const Elf64_Phdr *old_end = old + hosts->old.elf.header.e_phnum;
    FOR_EACH_SEGMENT (now, elf) {
        while (old < old_end && old->p_type == PT_LOAD)
            old++;
        bool is_right = now->p_type == PT_LOAD ? is_congruent(now)
                                               : old < old_end && old->p_type == now->p_type;
        if (is_right && now->p_type != PT_LOAD) {
            const Elf64_Phdr *before =
                fatinspect_elf_segment_of(&hosts->old.elf, old->p_offset, old->p_filesz);
            const Elf64_Phdr *after = fatinspect_elf_segment_of(elf, now->p_offset, now->p_filesz);
            is_right =
                !old->p_filesz || !before ||
                (after && after->p_vaddr + now->p_offset - after->p_offset - now->p_vaddr ==
                              before->p_vaddr + old->p_offset - before->p_offset - old->p_vaddr);
            old++;
        }
        if (!is_right)
            return DISPROVED(error, "a segment is out of place");
    }
    return true;
}

/*
 * A table that has moved comes at another place in the list, so the order must not count. Direct
 * pointers stay with the old copy of a fatbin that grows.
 */
static uint64_t sum_of_targets(const struct pointers *pointers, const struct selection *selection,
                               bool is_old)
{
    uint64_t sum = 0;
    FOR_EACH (pointer, pointers->list) {
        size_t place = is_old ? selection->places[pointer->fatbin] : pointer->fatbin;
        if (!pointer->is_direct || !selection->additions)
            sum += fatinspect_hash(&place, sizeof place);
    }
    return sum;
}

static bool compare_pointers(const struct comparison_of_hosts *hosts, fatinspect_error **error)
{
    const struct pointers *old = &hosts->old.pointers;
    const struct pointers *now = &hosts->now.pointers;
    const struct selection *selection = hosts->selection;
    bool are_same = sum_of_targets(old, selection, true) == sum_of_targets(now, selection, false);
    for (size_t i = 0; are_same && i < old->file->fatbins.count; i++)
        are_same = selection->additions
                       ? old->has_record[i] == now->has_record[selection->places[i]]
                       : old->ties[i] == now->ties[i];
    FOR_EACH (record, old->file->layout.records) {
        size_t i = (size_t)(record - old->file->layout.records.items);
        const struct layout *layout = &now->file->layout;
        const fatinspect_fatbin *before = fatinspect_file_fatbin_at(
            old->file, fatinspect_layout_offset(&old->file->layout, record->target));
        const fatinspect_fatbin *after =
            i < layout->records.count
                ? fatinspect_file_fatbin_at(
                      now->file, fatinspect_layout_offset(layout, layout->records.items[i].target))
                : NULL;
        are_same &= !before || (after && selection->places[fatinspect_fatbin_index(before)] ==
                                             fatinspect_fatbin_index(after));
    }
    return are_same || DISPROVED(error, "a pointer no longer points to its fatbin");
}

/* Where fatbins have moved, one that host code points to must still be at its old address too. */
static bool compare_old_copies(const struct comparison_of_hosts *hosts, fatinspect_error **error)
{
    const struct pointers *old = &hosts->old.pointers;
    const fatinspect_file *now = hosts->now.pointers.file;
    bool are_same = true;
    FOR_EACH (fatbin, old->file->fatbins) {
        const Elf64_Phdr *segment =
            fatinspect_elf_segment_of(old->elf, fatbin->offset, fatbin->size);
        if (!are_same || !segment || old->ties[fatinspect_fatbin_index(fatbin)] != TIE_OTHER)
            continue;
        uint64_t offset = fatinspect_layout_offset(&now->layout, segment->p_vaddr + fatbin->offset -
                                                                     segment->p_offset);
        are_same = range_fits(offset, fatbin->size, now->source.size);
        if (are_same &&
            !fatinspect_compare_sources(
                source_part(&old->file->source, fatbin->offset, fatbin->size),
                source_part(&now->source, offset, fatbin->size), NULL, NULL, &are_same, error))
            return false;
    }
    return are_same ||
           DISPROVED(error, "a fatbin that host code points to is no longer at its address");
}

static bool read_host(const fatinspect_file *file, struct host *host, struct arena *arena,
                      fatinspect_error **error)
{
    host->pointers = (struct pointers){file, &host->elf};
    return fatinspect_elf_tables_read(&file->source, &host->elf, arena, error) &&
           fatinspect_pointers_find(&host->pointers, error);
}

bool fatinspect_prove_host(const fatinspect_file *old, const fatinspect_file *now,
                           const struct selection *selection, fatinspect_error **error)
{
    struct comparison_of_hosts hosts = {.selection = selection};
    struct arena arena = {0};
    bool ok = read_host(old, &hosts.old, &arena, error) &&
              read_host(now, &hosts.now, &arena, error) && compare_pointers(&hosts, error) &&
              (!selection->additions || compare_old_copies(&hosts, error)) &&
              compare_sections(&hosts, error) && compare_segments(&hosts, error);
    fatinspect_pointers_release(&hosts.old.pointers);
    fatinspect_pointers_release(&hosts.now.pointers);
    fatinspect_arena_release(&arena);
    return ok;
}
