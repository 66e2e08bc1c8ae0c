#include "core/host/elf_symbols.h"

#include "core/base/text.h"

#include <elf.h>

enum {
    LONGEST_NAME = 255, /* no more of a name is read */
    LONGEST_FUNCTION_NAME = 16383
};

struct symbol {
    uint32_t name;
    unsigned type, section;
    uint64_t value, size;
};

struct symbol_reader {
    const struct source *source;
    const struct symbol_section *table;
    uint64_t next, end; /* offsets in the file */
    struct bytes pending;
    uint8_t raw[1024 * sizeof(Elf64_Sym)];
    bool failed;
};

static void start_reading(struct symbol_reader *reader, const struct source *source,
                          const struct symbol_section *table, bool only_local)
{
    uint64_t count = table->entries.size / sizeof(Elf64_Sym);
    count = only_local ? MIN(count, table->local_count) : count;
    *reader = (struct symbol_reader){source, table, table->entries.offset,
                                     table->entries.offset + count * sizeof(Elf64_Sym)};
}

/* False at the end, and on failure. */
static bool next_symbol(struct symbol_reader *reader, struct symbol *symbol,
                        fatinspect_error **error)
{
    if (!reader->pending.size && reader->next < reader->end) {
        reader->failed =
            !fatinspect_source_peek(reader->source, reader->next, reader->end, reader->raw,
                                    sizeof reader->raw, &reader->pending, error);
        reader->next += sizeof reader->raw;
    }
    struct bytes entry;
    if (reader->failed || !bytes_take(&reader->pending, sizeof(Elf64_Sym), &entry))
        return false;
    *symbol = (struct symbol){u32_at(entry, offsetof(Elf64_Sym, st_name)),
                              ELF64_ST_TYPE(u8_at(entry, offsetof(Elf64_Sym, st_info))),
                              u16_at(entry, offsetof(Elf64_Sym, st_shndx)),
                              u64_at(entry, offsetof(Elf64_Sym, st_value)),
                              u64_at(entry, offsetof(Elf64_Sym, st_size))};
    return true;
}

static bool read_name(const struct symbol_reader *reader, uint32_t at, char name[LONGEST_NAME + 1],
                      fatinspect_error **error)
{
    struct mapping names = reader->table->names;
    char raw[LONGEST_NAME];
    struct bytes view;
    if (!fatinspect_source_peek(reader->source, names.offset + at, names.offset + names.size, raw,
                                sizeof raw, &view, error))
        return false;
    if (view.size)
        memcpy(name, view.data, view.size);
    name[view.size] = '\0';
    return true;
}

bool fatinspect_elf_find_missing_link(const struct source *source, struct layout *layout,
                                      fatinspect_error **error)
{
    struct symbol_reader reader;
    start_reading(&reader, source, &layout->dynamic_symbols, false);
    for (struct symbol symbol;
         !layout->lacks_device_link && next_symbol(&reader, &symbol, error);) {
        char name[LONGEST_NAME + 1];
        if (symbol.section != SHN_UNDEF || symbol.type != STT_NOTYPE)
            continue; /* one that the linker found in another library has that library's type */
        if (!read_name(&reader, symbol.name, name, error))
            return false;
        layout->lacks_device_link = starts_with(name, "__cudaRegisterLinkedBinary");
    }
    return !reader.failed;
}

static uint64_t offset_among_fatbins(const struct layout *layout, struct symbol symbol)
{
    for (size_t i = 0; i < COUNT_OF(layout->fatbin_sections); i++) {
        const struct numbered_section *section = &layout->fatbin_sections[i];
        uint64_t within = symbol.value - section->place.address;
        if (symbol.section == section->index && within < section->place.size)
            return section->place.offset + within;
    }
    return NO_OFFSET;
}

/* The local symbols of each object follow one that gives its name. */
bool fatinspect_elf_each_fatbin_symbol(const struct source *source, const struct layout *layout,
                                       placed_symbol_fn receive, void *data,
                                       fatinspect_error **error)
{
    struct symbol_reader reader;
    start_reading(&reader, source, &layout->symbols, true);
    uint32_t object = 0;
    for (struct symbol symbol; next_symbol(&reader, &symbol, error);) {
        object = symbol.type == STT_FILE ? symbol.name : object;
        uint64_t offset = offset_among_fatbins(layout, symbol);
        char name[LONGEST_NAME + 1];
        if (object && offset != NO_OFFSET && symbol.type != STT_SECTION &&
            !(read_name(&reader, object, name, error) && receive(offset, name, data, error)))
            return false;
    }
    return !reader.failed;
}

static bool hand_over_function(const struct symbol_reader *reader, struct symbol symbol,
                               size_t index, bool is_start, function_fn receive, void *data,
                               fatinspect_error **error)
{
    char name[LONGEST_FUNCTION_NAME + 1];
    struct mapping names = reader->table->names;
    struct bytes view;
    if (!fatinspect_source_peek(reader->source, names.offset + symbol.name,
                                names.offset + names.size, name, sizeof name - 1, &view, error))
        return false;
    if (view.size)
        memmove(name, view.data, view.size);
    name[view.size] = '\0';
    return receive(index, is_start, name, data, error);
}

bool fatinspect_elf_functions_at(const struct source *source, const struct layout *layout,
                                 const uint64_t *offsets, size_t count, function_fn receive,
                                 void *data, fatinspect_error **error)
{
    struct symbol_reader reader;
    bool has_all = layout->symbols.entries.size != 0;
    start_reading(&reader, source, has_all ? &layout->symbols : &layout->dynamic_symbols, false);
    for (struct symbol symbol; next_symbol(&reader, &symbol, error);) {
        uint64_t start = symbol.type == STT_FUNC && symbol.size
                             ? fatinspect_layout_offset(layout, symbol.value)
                             : NO_OFFSET;
        for (size_t i = 0; start != NO_OFFSET && i < count; i++)
            if (offsets[i] - start < symbol.size &&
                !hand_over_function(&reader, symbol, i, offsets[i] == start, receive, data, error))
                return false;
    }
    return !reader.failed;
}
