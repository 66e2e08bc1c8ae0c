#include "core/host/elf_dynamic.h"

#include "core/host/records.h"

enum {
    MOST_ENTRIES = 4096,
    LONGEST_PATH = 8192
};

struct dynamic {
    struct host_reader *host;
    Elf_Data *entries;
    uint64_t symbols; /* the address of the symbol table */
};

static uint64_t value_of(const struct dynamic *dynamic, int64_t tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic->entries, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* Reads up to `size` bytes at a load address; none if the file has none there. */
static bool peek_at(const struct dynamic *dynamic, uint64_t address, void *buffer, size_t size,
                    struct bytes *view, fatinspect_error **error)
{
    const struct source *source = dynamic->host->source;
    return fatinspect_source_peek(source, fatinspect_layout_offset(dynamic->host->layout, address),
                                  source->size, buffer, size, view, error);
}

/* The string table can take megabytes, so the few names that we need are read one by one. */
static bool read_linkage(const struct dynamic *dynamic, fatinspect_error **error)
{
    struct linkage *linkage = &dynamic->host->layout->linkage;
    uint64_t strings = value_of(dynamic, DT_STRTAB);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic->entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *needed = NULL;
        const char **slot = entry.d_tag == DT_NEEDED    ? &needed
                            : entry.d_tag == DT_SONAME  ? &linkage->soname
                            : entry.d_tag == DT_RPATH   ? &linkage->rpath
                            : entry.d_tag == DT_RUNPATH ? &linkage->runpath
                                                        : NULL;
        char raw[LONGEST_PATH];
        struct bytes view;
        if (!slot || *slot)
            continue;
        size_t most = slot == &needed ? 256 : sizeof raw;
        if (!peek_at(dynamic, strings + entry.d_un.d_val, raw, most, &view, error))
            return false;
        view = string_at(view, 0);
        *slot = fatinspect_arena_string(dynamic->host->strings, view.data, view.size, error);
        if (!*slot || (needed && !PUSH(linkage->needed, needed, error)))
            return false;
    }
    return true;
}

/* `relocation` lies at `offset` in the file. */
static bool relocate(const struct dynamic *dynamic, struct bytes relocation, uint64_t offset,
                     fatinspect_error **error)
{
    struct record *record = fatinspect_record_at(
        dynamic->host->layout, u64_at(relocation, offsetof(Elf64_Rela, r_offset)));
    if (!record)
        return true;
    uint64_t target = u64_at(relocation, offsetof(Elf64_Rela, r_addend));
    uint64_t index = ELF64_R_SYM(u64_at(relocation, offsetof(Elf64_Rela, r_info)));
    if (index) {
        uint8_t raw[sizeof(Elf64_Sym)];
        struct bytes symbol;
        if (!peek_at(dynamic, dynamic->symbols + index * sizeof raw, raw, sizeof raw, &symbol,
                     error))
            return false;
        target = u16_at(symbol, offsetof(Elf64_Sym, st_shndx)) == SHN_UNDEF
                     ? NO_OFFSET
                     : target + u64_at(symbol, offsetof(Elf64_Sym, st_value));
    }
    record->target = target;
    record->relocation_offset = offset;
    return true;
}

/* Some linkers leave a pointer zero in the file, and put its value only in its relocation. */
static bool relocate_records(const struct dynamic *dynamic, fatinspect_error **error)
{
    uint8_t raw[1024 * sizeof(Elf64_Rela)];
    uint64_t table = value_of(dynamic, DT_RELA);
    uint64_t size = MIN(value_of(dynamic, DT_RELASZ), dynamic->host->source->size);
    for (uint64_t at = 0; at < size; at += sizeof raw) {
        struct bytes rest;
        if (!peek_at(dynamic, table + at, raw, (size_t)MIN(sizeof raw, size - at), &rest, error))
            return false;
        uint64_t offset = fatinspect_layout_offset(dynamic->host->layout, table + at);
        for (struct bytes relocation; bytes_take(&rest, sizeof(Elf64_Rela), &relocation);
             offset += sizeof(Elf64_Rela))
            if (!relocate(dynamic, relocation, offset, error))
                return false;
    }
    return true;
}

bool fatinspect_elf_dynamic_read(struct host_reader *host, struct elf_handle *handle,
                                 struct mapping segment, fatinspect_error **error)
{
    size_t count = (size_t)MIN(segment.size / sizeof(Elf64_Dyn), (uint64_t)MOST_ENTRIES);
    size_t size = count * sizeof(Elf64_Dyn);
    if (!count || !range_fits(segment.offset, segment.size, host->source->size))
        return true;
    if (!fatinspect_elf_provide(handle, segment.offset, size, error))
        return false;
    struct dynamic dynamic = {
        host, elf_getdata_rawchunk(handle->elf, (int64_t)segment.offset, size, ELF_T_DYN)};
    if (!dynamic.entries)
        return fatinspect_elf_failed("its dynamic segment is corrupt", error);
    dynamic.symbols = value_of(&dynamic, DT_SYMTAB);
    bool must_relocate = host->layout->records_resolved && host->layout->records.count;
    return read_linkage(&dynamic, error) && (!must_relocate || relocate_records(&dynamic, error));
}
