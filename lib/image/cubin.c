#include "image/cubin.h"

#include "image/cubin_elf.h"
#include "image/sass.h"

#include <elf.h>
#include <stdlib.h>

#define SYMBOL(field) offsetof(Elf64_Sym, field)

enum {
    SECTION_INFO = SHT_LOPROC,
    OTHER_ENTRY = 0x10, /* in st_other: a kernel */
    OTHER_SPACE = 0xe0, /* and the memory space of a variable */
    OTHER_SHARED = 0x40,
};

/* Attributes of .nv.info sections. */
enum {
    MAX_THREADS = 0x05,
    REQUIRED_BLOCK = 0x10,
    MIN_STACK_SIZE = 0x12,
    PARAMETER = 0x17,
    PARAMETER_SIZE = 0x19,
    REGISTER_COUNT = 0x2f,
    REQUIRED_CLUSTER = 0x3d,
    EXPLICIT_CLUSTER = 0x3e,
    PARAMETER_V2 = 0x45,
};

struct section_use {
    uint32_t kernel;     /* its index plus one, if this section holds a kernel's code */
    uint32_t unresolved; /* a symbol that code here needs and the cubin lacks, or 0 */
    uint32_t callers;    /* the first of a list in `calls`, plus one */
};

struct call {
    uint32_t section, next;
};

struct reader {
    struct cubin cubin;
    struct code *code;
    const fatinspect_options *limits;
    struct bytes symbols, strings, large_indexes;
    uint32_t symbol_table;
    struct section_use *uses;
    ARRAY(struct call) calls;
    uint64_t budget; /* sections may overlap, so work is counted against the cubin's size */
};

struct symbol {
    uint32_t name, section;
    uint8_t info, other;
};

static bool spend(struct reader *reader, uint64_t bytes, fatinspect_error **error)
{
    if (bytes > reader->budget)
        return DAMAGED(error, NO_OFFSET, "the cubin's names or sections overlap");
    reader->budget -= bytes;
    return true;
}

static struct symbol symbol_at(const struct reader *reader, uint64_t index)
{
    uint64_t at = index * sizeof(Elf64_Sym);
    uint32_t section = u16_at(reader->symbols, at + SYMBOL(st_shndx));
    if (section == SHN_XINDEX)
        section = u32_at(reader->large_indexes, index * sizeof(uint32_t));
    else if (section >= SHN_LORESERVE)
        section = UINT32_MAX;
    return (struct symbol){u32_at(reader->symbols, at + SYMBOL(st_name)), section,
                           u8_at(reader->symbols, at + SYMBOL(st_info)),
                           u8_at(reader->symbols, at + SYMBOL(st_other))};
}

static fatinspect_kernel *kernel_in(const struct reader *reader, uint32_t section)
{
    if (section >= reader->cubin.section_count || !reader->uses[section].kernel)
        return NULL;
    return &reader->code->kernels.items[reader->uses[section].kernel - 1];
}

/* The Mercury copies of sm_100 and later have a symbol table of another type, and are not read. */
static bool find_symbols(struct reader *reader, fatinspect_error **error)
{
    for (uint32_t i = 0; i < reader->cubin.section_count; i++) {
        struct section section = fatinspect_cubin_section(&reader->cubin, i);
        if (section.type == SHT_SYMTAB && !reader->symbol_table) {
            reader->symbol_table = i;
            reader->symbols = section.data;
            reader->strings = fatinspect_cubin_section(&reader->cubin, section.link).data;
        } else if (section.type == SHT_SYMTAB_SHNDX && !reader->large_indexes.size) {
            reader->large_indexes = section.data;
        }
    }
    return (reader->symbol_table && reader->symbols.size % sizeof(Elf64_Sym) == 0) ||
           DAMAGED(error, NO_OFFSET, "the cubin's symbol table is missing or cut short");
}

static bool add_kernel(struct reader *reader, struct symbol symbol, fatinspect_error **error)
{
    struct bytes name = string_at(reader->strings, symbol.name);
    struct section text = fatinspect_cubin_section(&reader->cubin, symbol.section);
    if (!name.size || !text.data.size)
        return DAMAGED(error, NO_OFFSET, "a kernel of the cubin has no name or no code");
    fatinspect_kernel *kernel =
        fatinspect_code_add_kernel(reader->code, name, reader->limits, error);
    if (!kernel || !spend(reader, name.size, error))
        return false;
    reader->uses[symbol.section].kernel = (uint32_t)reader->code->kernels.count;

    for (size_t i = FATINSPECT_KERNEL_SHARED; i <= FATINSPECT_KERNEL_PARAMETER_SIZE; i++)
        kernel->properties[i] = 0;
    kernel->properties[FATINSPECT_KERNEL_CODE_SIZE] = (int64_t)text.data.size;
    kernel->properties[FATINSPECT_KERNEL_REGISTERS] = text.info >> 24; /* if .nv.info is silent */
    kernel->image_bytes = text.data.size;
    kernel->body = fatinspect_sass_body(text.data, reader->code->target.arch);
    return true;
}

static bool read_kernels(struct reader *reader, fatinspect_error **error)
{
    for (size_t i = 0; i < reader->symbols.size / sizeof(Elf64_Sym); i++) {
        struct symbol symbol = symbol_at(reader, i);
        if (ELF64_ST_TYPE(symbol.info) == STT_FUNC && (symbol.other & OTHER_ENTRY) &&
            symbol.section != SHN_UNDEF && !add_kernel(reader, symbol, error))
            return false;
    }
    return true;
}

static bool read_parameter(fatinspect_kernel *kernel, struct attribute attribute)
{
    uint16_t ordinal = u16_at(attribute.payload, 4);
    if (ordinal >= kernel->parameter_count)
        return false;
    kernel->parameters[ordinal] =
        (struct parameter){u16_at(attribute.payload, 6), attribute.code == PARAMETER_V2
                                                             ? u16_at(attribute.payload, 8)
                                                             : u32_at(attribute.payload, 8) >> 18};
    return true;
}

/* `kernel` is NULL in the section that serves the whole cubin. False for a corrupt attribute. */
static bool apply(const struct reader *reader, fatinspect_kernel *kernel,
                  struct attribute attribute)
{
    const uint32_t words[3] = {u32_at(attribute.payload, 0), u32_at(attribute.payload, 4),
                               u32_at(attribute.payload, 8)};
    if (attribute.code == REGISTER_COUNT || attribute.code == MIN_STACK_SIZE)
        kernel = kernel_in(reader, symbol_at(reader, words[0]).section);
    if (!kernel)
        return true;
    switch (attribute.code) {
    case REGISTER_COUNT:
        kernel->properties[FATINSPECT_KERNEL_REGISTERS] = words[1];
        break;
    case MIN_STACK_SIZE: /* all ones where recursion leaves it open */
        kernel->properties[FATINSPECT_KERNEL_STACK] =
            words[1] == UINT32_MAX ? -1 : (int64_t)words[1];
        break;
    case PARAMETER_SIZE:
        kernel->properties[FATINSPECT_KERNEL_PARAMETER_SIZE] = attribute.value;
        break;
    case MAX_THREADS:
        kernel->properties[FATINSPECT_KERNEL_MAX_THREADS] = fatinspect_shape_volume(words);
        break;
    case REQUIRED_BLOCK:
        fatinspect_kernel_set_shape(kernel, FATINSPECT_KERNEL_BLOCK_X, words);
        break;
    case REQUIRED_CLUSTER:
        fatinspect_kernel_set_shape(kernel, FATINSPECT_KERNEL_CLUSTER_X, words);
        break;
    case EXPLICIT_CLUSTER:
        kernel->properties[FATINSPECT_KERNEL_NEEDS_CLUSTER] = 1;
        break;
    case PARAMETER:
    case PARAMETER_V2:
        return read_parameter(kernel, attribute);
    default:
        break;
    }
    return true;
}

static bool reserve_parameters(struct reader *reader, fatinspect_kernel *kernel, struct bytes rest,
                               fatinspect_error **error)
{
    size_t count = 0;
    for (struct attribute attribute; fatinspect_cubin_attribute(&rest, &attribute);)
        count += attribute.code == PARAMETER || attribute.code == PARAMETER_V2;
    kernel->parameters =
        fatinspect_arena_alloc(&reader->code->arena, count, sizeof *kernel->parameters, error);
    kernel->parameter_count = kernel->parameters ? count : 0;
    return kernel->parameters != NULL;
}

static bool read_attributes(struct reader *reader, fatinspect_kernel *kernel, struct bytes rest,
                            fatinspect_error **error)
{
    if (!spend(reader, rest.size, error) ||
        (kernel && !reserve_parameters(reader, kernel, rest, error)))
        return false;
    bool ok = true;
    for (struct attribute attribute; ok && fatinspect_cubin_attribute(&rest, &attribute);)
        ok = apply(reader, kernel, attribute);
    return (ok && !rest.size) || DAMAGED(error, NO_OFFSET, "the cubin's .nv.info is corrupt");
}

/* Sections that belong to a kernel point at its code with sh_info. */
static bool read_resources(struct reader *reader, fatinspect_error **error)
{
    for (size_t i = 0; i < reader->cubin.section_count; i++) {
        struct section section = fatinspect_cubin_section(&reader->cubin, i);
        fatinspect_kernel *kernel = kernel_in(reader, section.info);
        if (section.type == SECTION_INFO && !read_attributes(reader, kernel, section.data, error))
            return false;
        int64_t size = (int64_t)MIN(section.size, (uint64_t)UINT32_MAX);
        if (HAS_LITERAL(section.name, 0, ".nv.capmerc.text."))
            kernel = kernel_in(reader, symbol_at(reader, section.info & 0xffffff).section);
        else if (!kernel || section.type == SHT_SYMTAB || HAS_LITERAL(section.name, 0, ".text.") ||
                 HAS_LITERAL(section.name, 0, ".nv.merc."))
            continue; /* their sh_info means something else */
        else if (HAS_LITERAL(section.name, 0, ".nv.shared."))
            kernel->properties[FATINSPECT_KERNEL_SHARED] = size;
        else if (HAS_LITERAL(section.name, 0, ".nv.local."))
            kernel->properties[FATINSPECT_KERNEL_LOCAL] = size;
        else if (HAS_LITERAL(section.name, 0, ".nv.constant"))
            kernel->properties[FATINSPECT_KERNEL_CONSTANT] += (int64_t)section.data.size;
        if (kernel)
            kernel->image_bytes += section.data.size;
    }
    return true;
}

static bool is_unresolved(const struct reader *reader, struct symbol symbol)
{
    static const char *const from_driver[] = {"vprintf", "malloc", "free", "__assertfail"};
    static const char *const prefixes[] = {"__profile", "__cuda_", "cnp", ".nv."};
    if (symbol.section != SHN_UNDEF || ELF64_ST_BIND(symbol.info) != STB_GLOBAL ||
        (symbol.other & OTHER_SPACE) == OTHER_SHARED)
        return false;
    for (size_t i = 0; i < COUNT_OF(from_driver); i++)
        if (bytes_match(reader->strings, symbol.name, from_driver[i], strlen(from_driver[i]) + 1))
            return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (bytes_match(reader->strings, symbol.name, prefixes[i], strlen(prefixes[i])))
            return false;
    return true;
}

/* Notes what the section `user` refers to: a missing symbol, or another section. */
static bool read_relocations(struct reader *reader, struct section relocations, uint32_t user,
                             fatinspect_error **error)
{
    size_t width = relocations.type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if (!spend(reader, relocations.data.size, error))
        return false;
    for (struct bytes entry; bytes_take(&relocations.data, width, &entry);) {
        uint32_t index = (uint32_t)ELF64_R_SYM(u64_at(entry, offsetof(Elf64_Rel, r_info)));
        struct symbol symbol = symbol_at(reader, index);
        if (is_unresolved(reader, symbol)) {
            reader->uses[user].unresolved = index;
            reader->code->has_unresolved = true;
        } else if (symbol.section && symbol.section < reader->cubin.section_count) {
            struct call call = {user, reader->uses[symbol.section].callers};
            if (!PUSH(reader->calls, call, error))
                return false;
            reader->uses[symbol.section].callers = (uint32_t)reader->calls.count;
        }
    }
    return true;
}

/* Passes each missing symbol on to the sections that depend on its user. */
static bool spread_unresolved(struct reader *reader, fatinspect_error **error)
{
    ARRAY(uint32_t) queue = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < reader->cubin.section_count; i++)
        ok = !reader->uses[i].unresolved || PUSH(queue, i, error);
    for (size_t done = 0; ok && done < queue.count; done++) {
        const struct section_use *use = &reader->uses[queue.items[done]];
        for (uint32_t at = use->callers; ok && at; at = reader->calls.items[at - 1].next) {
            uint32_t caller = reader->calls.items[at - 1].section;
            if (!reader->uses[caller].unresolved) {
                reader->uses[caller].unresolved = use->unresolved;
                ok = PUSH(queue, caller, error);
            }
        }
    }
    free(queue.items);
    return ok;
}

/* The driver refuses the kernels that reach a missing symbol. */
static bool find_unresolved(struct reader *reader, fatinspect_error **error)
{
    for (size_t i = 0; i < reader->cubin.section_count; i++) {
        struct section section = fatinspect_cubin_section(&reader->cubin, i);
        if ((section.type == SHT_REL || section.type == SHT_RELA) &&
            section.link == reader->symbol_table && section.info < reader->cubin.section_count &&
            !read_relocations(reader, section, section.info, error))
            return false;
    }
    if (!spread_unresolved(reader, error))
        return false;
    for (uint32_t i = 0; i < reader->cubin.section_count; i++) {
        fatinspect_kernel *kernel = kernel_in(reader, i);
        if (!kernel || !reader->uses[i].unresolved)
            continue;
        struct bytes name =
            string_at(reader->strings, symbol_at(reader, reader->uses[i].unresolved).name);
        if (!spend(reader, name.size, error))
            return false;
        kernel->unresolved =
            fatinspect_arena_string(&reader->code->arena, name.data, name.size, error);
        if (!kernel->unresolved)
            return false;
    }
    return true;
}

bool fatinspect_cubin_parse(struct bytes bytes, const fatinspect_options *limits, struct code *code,
                            fatinspect_error **error)
{
    struct reader reader = {.code = code, .limits = limits, .budget = 4 * (uint64_t)bytes.size};
    if (!fatinspect_cubin_open(&reader.cubin, bytes, code, error))
        return false;
    reader.uses = allocated(calloc(reader.cubin.section_count, sizeof *reader.uses), error);
    bool ok = reader.uses && find_symbols(&reader, error) && read_kernels(&reader, error) &&
              read_resources(&reader, error) &&
              (!code->relocatable || find_unresolved(&reader, error));
    free(reader.calls.items);
    free(reader.uses);
    fatinspect_code_sort(code);
    return ok;
}
