#include "core/image/cubin_symbols.h"

#include <elf.h>

#define SYMBOL(field) offsetof(Elf64_Sym, field)

/* Bits of st_other. */
enum {
    OTHER_MANAGED = 0x04,
    OTHER_KERNEL = 0x10,
    OTHER_MEMORY_SPACE = 0xe0,
    OTHER_SHARED = 0x40,
};

struct reader {
    const struct cubin *cubin;
    struct cubin_symbols symbols;
    struct symbol_table *table;
    const fatinspect_options *limits;
    uint64_t budget; /* names and sections may overlap, so work is counted against the size */
};

/* The Mercury copies of sm_100 and later have a symbol table of another type, and are not read. */
bool fatinspect_cubin_find_symbols(const struct cubin *cubin, struct cubin_symbols *symbols,
                                   fatinspect_error **error)
{
    *symbols = (struct cubin_symbols){0};
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        struct section section = fatinspect_cubin_section(cubin, i);
        if (section.type == SHT_SYMTAB && !symbols->section) {
            symbols->section = i;
            symbols->entries = section.data;
            symbols->strings = fatinspect_cubin_section(cubin, section.link).data;
        } else if (section.type == SHT_SYMTAB_SHNDX && !symbols->large_indexes.size) {
            symbols->large_indexes = section.data;
        }
    }
    symbols->count = symbols->entries.size / sizeof(Elf64_Sym);
    return (symbols->section && symbols->entries.size % sizeof(Elf64_Sym) == 0) ||
           DAMAGED(error, NO_OFFSET, "the cubin's symbol table is missing or cut short");
}

struct cubin_symbol fatinspect_cubin_symbol(const struct cubin_symbols *symbols, uint64_t index)
{
    uint64_t at = index * sizeof(Elf64_Sym);
    uint32_t section = u16_at(symbols->entries, at + SYMBOL(st_shndx));
    if (section == SHN_XINDEX)
        section = u32_at(symbols->large_indexes, index * sizeof(uint32_t));
    else if (section >= SHN_LORESERVE)
        section = UINT32_MAX;
    return (struct cubin_symbol){u32_at(symbols->entries, at + SYMBOL(st_name)), section,
                                 u8_at(symbols->entries, at + SYMBOL(st_info)),
                                 u8_at(symbols->entries, at + SYMBOL(st_other))};
}

bool fatinspect_cubin_symbol_is_kernel(struct cubin_symbol symbol)
{
    return ELF64_ST_TYPE(symbol.info) == STT_FUNC && (symbol.other & OTHER_KERNEL) &&
           symbol.section != SHN_UNDEF;
}

static bool is_dynamic_shared(struct cubin_symbol symbol)
{
    return symbol.section == SHN_UNDEF && ELF64_ST_BIND(symbol.info) == STB_GLOBAL &&
           (symbol.other & OTHER_MEMORY_SPACE) == OTHER_SHARED;
}

static enum symbol_scope scope_of(struct cubin_symbol symbol, struct bytes name)
{
    unsigned binding = ELF64_ST_BIND(symbol.info);
    if (symbol.section != SHN_UNDEF && binding != STB_LOCAL)
        return binding == STB_WEAK ? SCOPE_WEAK : SCOPE_GLOBAL;
    return binding == STB_GLOBAL && !is_dynamic_shared(symbol) && !fatinspect_driver_defines(name)
               ? SCOPE_UNDEFINED
               : SCOPE_LOCAL;
}

static bool add_symbol(struct reader *reader, struct cubin_symbol entry, fatinspect_error **error)
{
    unsigned type = ELF64_ST_TYPE(entry.info);
    bool is_kernel = fatinspect_cubin_symbol_is_kernel(entry);
    bool needs_name = is_kernel || ELF64_ST_BIND(entry.info) != STB_LOCAL;
    struct bytes name =
        needs_name ? string_at(reader->symbols.strings, entry.name) : (struct bytes){NULL, 0};
    bool is_variable = type != STT_FUNC && type != STT_SECTION && type != STT_NOTYPE;
    struct device_symbol symbol = {
        .scope = scope_of(entry, name),
        .is_kernel = is_kernel,
        .is_managed = is_variable && (entry.other & OTHER_MANAGED),
        .is_always_linked = is_variable || (entry.other & OTHER_KERNEL),
    };
    return fatinspect_cubin_spend(&reader->budget, name.size, error) &&
           fatinspect_symbols_add(reader->table, symbol, name, reader->limits, error);
}

static uint32_t symbol_for_section(const struct reader *reader, uint32_t section)
{
    return (uint32_t)reader->symbols.count + section;
}

static bool refer(struct reader *reader, uint32_t user, uint32_t used, fatinspect_error **error)
{
    return PUSH(reader->table->references, ((struct reference){user, used}), error);
}

/* A variable, a string or a table. Constant bank 0 holds a kernel's parameters. */
static bool is_data(const struct reader *reader, uint32_t index)
{
    struct cubin_symbol symbol = fatinspect_cubin_symbol(&reader->symbols, index);
    if (symbol.section == SHN_UNDEF || symbol.section >= reader->cubin->section_count)
        return is_dynamic_shared(symbol);
    struct bytes name = fatinspect_cubin_section(reader->cubin, symbol.section).name;
    return HAS_LITERAL(name, 0, ".nv.global") || HAS_LITERAL(name, 0, ".nv.shared") ||
           (HAS_LITERAL(name, 0, ".nv.constant") && !HAS_LITERAL(name, 0, ".nv.constant0"));
}

static bool read_relocations(struct reader *reader, struct section section,
                             fatinspect_error **error)
{
    size_t width = section.type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    struct bytes user = fatinspect_cubin_section(reader->cubin, section.info).name;
    if (HAS_LITERAL(user, 0, ".nv.shared."))
        return true; /* it has no contents; cuBLAS 12 names undefined symbols there, and runs */
    bool is_loaded = HAS_LITERAL(user, 0, ".text.") || HAS_LITERAL(user, 0, ".nv.global");
    if (!fatinspect_cubin_spend(&reader->budget, section.data.size, error))
        return false;
    for (struct bytes entry; bytes_take(&section.data, width, &entry);) {
        uint32_t used = (uint32_t)ELF64_R_SYM(u64_at(entry, offsetof(Elf64_Rel, r_info)));
        if (used >= reader->symbols.count)
            continue;
        reader->table->has_unplaced_data |= is_loaded && is_data(reader, used);
        if (!refer(reader, symbol_for_section(reader, section.info), used, error))
            return false;
    }
    return true;
}

bool fatinspect_call_graph_next(struct bytes *rest, struct call_graph_pair *pair)
{
    for (struct bytes words; bytes_take(rest, 8, &words); pair->list = pair->other) {
        pair->symbol = u32_at(words, 0);
        pair->other = u32_at(words, 4);
        if (pair->symbol)
            return true;
    }
    return false;
}

static bool read_call_graph(struct reader *reader, struct bytes rest, fatinspect_error **error)
{
    if (!fatinspect_cubin_spend(&reader->budget, rest.size, error))
        return false;
    for (struct call_graph_pair pair = {0}; fatinspect_call_graph_next(&rest, &pair);)
        if (pair.list == LIST_OF_TAKEN_ADDRESSES && pair.symbol < reader->symbols.count)
            reader->table->symbols.items[pair.symbol].is_always_linked = true;
    reader->table->may_hide_addresses = false;
    return true;
}

/* A symbol uses its section, and a section uses what its relocations name. */
static bool read_references(struct reader *reader, fatinspect_error **error)
{
    size_t section_count = reader->cubin->section_count;
    bool ok = true;
    for (size_t i = 0; ok && i < section_count; i++)
        ok = fatinspect_symbols_add(reader->table, (struct device_symbol){0}, (struct bytes){0},
                                    reader->limits, error);
    for (uint32_t i = 0; ok && i < reader->symbols.count; i++) {
        uint32_t section = fatinspect_cubin_symbol(&reader->symbols, i).section;
        if (section != SHN_UNDEF && section < section_count)
            ok = refer(reader, i, symbol_for_section(reader, section), error);
    }
    reader->table->may_hide_addresses = true;
    for (size_t i = 0; ok && i < section_count; i++) {
        struct section section = fatinspect_cubin_section(reader->cubin, i);
        if (section.type == SECTION_CALL_GRAPH)
            ok = read_call_graph(reader, section.data, error);
        else if ((section.type == SHT_REL || section.type == SHT_RELA) &&
                 section.link == reader->symbols.section && section.info < section_count)
            ok = read_relocations(reader, section, error);
    }
    return ok;
}

bool fatinspect_cubin_read_symbols(const struct cubin *cubin, bool relocatable,
                                   const fatinspect_options *limits, struct symbol_table *table,
                                   fatinspect_error **error)
{
    struct reader reader = {cubin, .table = table, limits, fatinspect_cubin_budget(cubin)};
    bool ok = fatinspect_cubin_find_symbols(cubin, &reader.symbols, error);
    for (size_t i = 0; ok && i < reader.symbols.count; i++)
        ok = add_symbol(&reader, fatinspect_cubin_symbol(&reader.symbols, i), error);
    return ok && (!relocatable || read_references(&reader, error));
}
