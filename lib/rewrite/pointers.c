#include "rewrite/pointers.h"

#include "core/host/records.h"

#include <stdlib.h>

enum {
    RECORD_START_SIZE = 8, /* its magic and version, which its pointer follows */
    ANDROID_REL = 0x60000001,
    ANDROID_RELA = 0x60000002,
    COMPACT_REL = 0x40000014
};

/* A symbol in a section of fatbins. Its place in the file comes first, to be searched for. */
struct fatbin_symbol {
    uint64_t offset;
    const Elf64_Shdr *section;
    uint64_t within; /* that section */
    size_t base;     /* the fatbin that it follows, or NO_FATBIN */
};

struct record_section {
    const Elf64_Shdr *section;
    struct buffer buffer;
    struct bytes bytes;
};

struct finder {
    struct pointers *pointers;
    const struct elf_tables *elf;
    const Elf64_Shdr *table; /* the one that is being read */
    ARRAY(struct record_section) records;
    ARRAY(struct fatbin_symbol) symbols;
};

/* A place beyond either end of the section counts as its first or last byte. */
static const fatinspect_fatbin *fatbin_in(const struct pointers *pointers,
                                          const Elf64_Shdr *section, uint64_t within,
                                          uint64_t *distance)
{
    const fatinspect_fatbin *all = pointers->file->fatbins.items;
    uint64_t offset =
        section->sh_offset + ((int64_t)within < 0 ? 0 : MIN(within, section->sh_size - 1));
    size_t low = 0;
    for (size_t high = pointers->file->fatbins.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && all[low - 1].offset >= section->sh_offset)
        low--;
    low = MIN(low, pointers->file->fatbins.count - 1);
    *distance = section->sh_offset + within - all[low].offset;
    return &all[low];
}

const fatinspect_fatbin *fatinspect_fatbin_near(const struct pointers *pointers, uint64_t address,
                                                uint64_t *distance)
{
    FOR_EACH (section, pointers->sections)
        if (address - (*section)->sh_addr < (*section)->sh_size)
            return fatbin_in(pointers, *section, address - (*section)->sh_addr, distance);
    return NULL;
}

static bool add_pointer(struct finder *finder, uint64_t offset, const fatinspect_fatbin *fatbin,
                        struct pointer more, fatinspect_error **error)
{
    const fatinspect_options *limits = &finder->pointers->file->options;
    more.offset = offset;
    more.fatbin = fatinspect_fatbin_index(fatbin);
    return (finder->pointers->list.count / 8 < limits->max_entries ||
            OVER_LIMIT(error, "the number of pointers to fatbins", "max-entries",
                       limits->max_entries)) &&
           PUSH(finder->pointers->list, more, error);
}

/* Another file may use a global symbol with its size, and a symbol within a fatbin in any way. */
static bool take_symbol(const void *entry, uint64_t offset, void *data, fatinspect_error **error)
{
    struct finder *finder = data;
    const Elf64_Sym *symbol = entry;
    const Elf64_Shdr *section = NULL;
    FOR_EACH (candidate, finder->pointers->sections)
        section = symbol->st_shndx == *candidate - finder->elf->sections ? *candidate : section;
    if (!section)
        return true;
    struct fatbin_symbol found = {offset, section, symbol->st_value, NO_FATBIN};
    found.within -= is_linked_elf(finder->elf) ? section->sh_addr : 0;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_SECTION)
        return PUSH(finder->symbols, found, error);
    uint64_t distance;
    const fatinspect_fatbin *fatbin = fatbin_in(finder->pointers, section, found.within, &distance);
    bool is_exported = symbol->st_size && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL;
    finder->pointers->any_exported |= is_exported;
    if (distance || is_exported)
        tie(finder->pointers, fatbin, TIE_OTHER);
    found.base = fatinspect_fatbin_index(fatbin);
    return PUSH(finder->symbols, found, error) &&
           add_pointer(finder, offset + offsetof(Elf64_Sym, st_value), fatbin,
                       (struct pointer){.base = NO_FATBIN}, error) &&
           (!symbol->st_size || add_pointer(finder, offset + offsetof(Elf64_Sym, st_size), fatbin,
                                            (struct pointer){.is_size = true}, error));
}

/* Both kinds of item start with an offset. */
static int compare_offsets(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_record_at(struct bytes records, uint64_t within)
{
    uint32_t version = u32_at(records, within + 4);
    return u32_at(records, within) == RECORD_MAGIC &&
           (version == PLAIN_RECORD || version == DEVICE_LINK_RECORD);
}

static bool is_relative(const struct elf_tables *elf, const Elf64_Rela *relocation)
{
    return ELF64_R_TYPE(relocation->r_info) ==
           (elf->header.e_machine == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE);
}

static bool sets_record(const struct finder *finder, const Elf64_Rela *relocation)
{
    const struct elf_tables *elf = finder->elf;
    bool is_absolute = ELF64_R_TYPE(relocation->r_info) ==
                       (elf->header.e_machine == EM_X86_64 ? R_X86_64_64 : R_AARCH64_ABS64);
    FOR_EACH (records, finder->records) {
        uint64_t within =
            relocation->r_offset - (is_linked_elf(elf) ? records->section->sh_addr : 0);
        if ((is_linked_elf(elf) || finder->table->sh_info == records->section - elf->sections) &&
            is_record_at(records->bytes, within - RECORD_START_SIZE))
            return is_absolute || is_relative(elf, relocation);
    }
    return false;
}

static const struct fatbin_symbol *symbol_of(const struct finder *finder,
                                             const Elf64_Rela *relocation)
{
    if (!finder->symbols.count || finder->table->sh_link >= finder->elf->header.e_shnum)
        return NULL;
    uint64_t offset = finder->elf->sections[finder->table->sh_link].sh_offset +
                      ELF64_R_SYM(relocation->r_info) * sizeof(Elf64_Sym);
    return bsearch(&offset, finder->symbols.items, finder->symbols.count,
                   sizeof *finder->symbols.items, compare_offsets);
}

/* Whether the relocations of the table in hand change what is loaded, and not debug information. */
static bool is_for_loaded_bytes(const struct finder *finder)
{
    const struct elf_tables *elf = finder->elf;
    size_t target = finder->table->sh_info;
    return is_linked_elf(elf)
               ? finder->table->sh_flags & SHF_ALLOC
               : target >= elf->header.e_shnum || (elf->sections[target].sh_flags & SHF_ALLOC);
}

static bool changes_fatbin(const struct finder *finder, const Elf64_Rela *relocation)
{
    const struct elf_tables *elf = finder->elf;
    uint64_t distance;
    if (is_linked_elf(elf))
        return is_for_loaded_bytes(finder) &&
               fatinspect_fatbin_near(finder->pointers, relocation->r_offset, &distance);
    FOR_EACH (section, finder->pointers->sections)
        if (finder->table->sh_info == *section - elf->sections)
            return true;
    return false;
}

static bool take_relocation(const void *entry, uint64_t offset, void *data,
                            fatinspect_error **error)
{
    struct finder *finder = data;
    const Elf64_Rela *relocation = entry;
    const struct fatbin_symbol *symbol = symbol_of(finder, relocation);
    uint64_t addend = (uint64_t)relocation->r_addend;
    uint64_t distance = 0;
    const fatinspect_fatbin *fatbin = NULL;
    if (changes_fatbin(finder, relocation))
        return REFUSE(error, "a relocation changes one of its fatbins");
    if (symbol) /* x86-64 code points 4 bytes short of what it means */
        fatbin =
            fatbin_in(finder->pointers, symbol->section, symbol->within + addend + 4, &distance);
    else if (is_linked_elf(finder->elf) && is_relative(finder->elf, relocation))
        fatbin = fatinspect_fatbin_near(finder->pointers, addend + 4, &distance);
    if (!fatbin)
        return true;
    struct pointer pointer = {.base = symbol ? symbol->base : NO_FATBIN};
    if (is_for_loaded_bytes(finder)) {
        pointer.is_direct = distance != 4 || !sets_record(finder, relocation);
        tie(finder->pointers, fatbin, pointer.is_direct ? TIE_OTHER : TIE_RECORD);
    }
    return add_pointer(finder, offset + offsetof(Elf64_Rela, r_addend), fatbin, pointer, error);
}

/* With RELR, or at a fixed address, the record itself is all that holds the pointer. */
static bool take_records(struct finder *finder, const struct record_section *records,
                         fatinspect_error **error)
{
    for (uint64_t at = 0; is_linked_elf(finder->elf) && at < records->bytes.size; at += 8) {
        uint64_t distance;
        const fatinspect_fatbin *fatbin =
            fatinspect_fatbin_near(finder->pointers, u64_at(records->bytes, at), &distance);
        bool is_pointer = fatbin && is_record_at(records->bytes, at - RECORD_START_SIZE);
        if (fatbin && (is_pointer || !distance))
            tie(finder->pointers, fatbin, is_pointer && !distance ? TIE_RECORD : TIE_OTHER);
        if (is_pointer && !add_pointer(finder, records->section->sh_offset + at, fatbin,
                                       (struct pointer){.base = NO_FATBIN}, error))
            return false;
    }
    return true;
}

static int compare_sections(const void *a, const void *b)
{
    return ORDER((*(const Elf64_Shdr *const *)a)->sh_offset,
                 (*(const Elf64_Shdr *const *)b)->sh_offset);
}

static bool list_sections(struct pointers *pointers, fatinspect_error **error)
{
    FOR_EACH_SECTION (section, pointers->elf) {
        if (section->sh_type == SHT_REL || section->sh_type == ANDROID_REL ||
            section->sh_type == ANDROID_RELA || section->sh_type == COMPACT_REL)
            return REFUSE(error, "its relocations are in a format that fatinspect cannot rewrite");
        if (is_fatbin_section(pointers->elf, section) && !PUSH(pointers->sections, section, error))
            return false;
    }
    SORT(pointers->sections, compare_sections);
    return (pointers->sections.count && pointers->sections.count <= MOST_FATBIN_SECTIONS) ||
           REFUSE(error, "its fatbins are not in the usual sections");
}

static bool read_tables(struct finder *finder, bool of_symbols, fatinspect_error **error)
{
    FOR_EACH_SECTION (section, finder->elf) {
        finder->table = section;
        if ((of_symbols ? is_symbol_table(section) : section->sh_type == SHT_RELA) &&
            !fatinspect_elf_each_entry(finder->elf, section,
                                       of_symbols ? sizeof(Elf64_Sym) : sizeof(Elf64_Rela),
                                       of_symbols ? take_symbol : take_relocation, finder, error))
            return false;
    }
    return true;
}

static bool read_records(struct finder *finder, fatinspect_error **error)
{
    FOR_EACH_SECTION (section, finder->elf) {
        if (!is_record_section(finder->elf, section))
            continue;
        if (finder->records.count == MOST_FATBIN_SECTIONS)
            return REFUSE(error, "its fatbins are not in the usual sections");
        if (!PUSH(finder->records, (struct record_section){section}, error))
            return false;
        struct record_section *added = &finder->records.items[finder->records.count - 1];
        if (!fatinspect_source_load(finder->elf->source, section->sh_offset, size_in_file(section),
                                    &added->buffer, &added->bytes, error))
            return false;
    }
    return true;
}

bool fatinspect_pointers_find(struct pointers *pointers, fatinspect_error **error)
{
    struct finder finder = {pointers, pointers->elf};
    pointers->ties = allocated(calloc(pointers->file->fatbins.count, sizeof(enum tie)), error);
    pointers->has_record = allocated(calloc(pointers->file->fatbins.count, sizeof(bool)), error);
    bool ok = pointers->ties && pointers->has_record && list_sections(pointers, error) &&
              read_records(&finder, error) && read_tables(&finder, true, error);
    SORT(finder.symbols, compare_offsets);
    ok = ok && read_tables(&finder, false, error);
    FOR_EACH (records, finder.records) {
        ok = ok && take_records(&finder, records, error);
        free(records->buffer.data);
    }
    SORT(pointers->list, compare_offsets);
    free(finder.symbols.items);
    free(finder.records.items);
    return ok;
}

void fatinspect_pointers_release(struct pointers *pointers)
{
    free(pointers->sections.items);
    free(pointers->ties);
    free(pointers->has_record);
    free(pointers->list.items);
}
