#include "core/image/cubin.h"

#include "core/image/cubin_symbols.h"
#include "core/image/sass.h"

#include <elf.h>
#include <stdlib.h>

struct reader {
    struct cubin cubin;
    struct code *code;
    const fatinspect_options *limits;
    struct cubin_symbols symbols;
    uint32_t *kernel_by_section; /* its index plus one, if the section holds a kernel's code */
    uint64_t budget;
};

static fatinspect_kernel *kernel_in(const struct reader *reader, uint32_t section)
{
    if (section >= reader->cubin.section_count || !reader->kernel_by_section[section])
        return NULL;
    return &reader->code->kernels.items[reader->kernel_by_section[section] - 1];
}

static fatinspect_kernel *kernel_of_symbol(const struct reader *reader, uint64_t symbol)
{
    return kernel_in(reader, fatinspect_cubin_symbol(&reader->symbols, symbol).section);
}

static bool add_kernel(struct reader *reader, struct cubin_symbol symbol, fatinspect_error **error)
{
    struct bytes name = string_at(reader->symbols.strings, symbol.name);
    struct section text = fatinspect_cubin_section(&reader->cubin, symbol.section);
    if (!name.size || !text.data.size)
        return DAMAGED(error, NO_OFFSET, "a kernel of the cubin has no name or no code");
    fatinspect_kernel *kernel =
        fatinspect_code_add_kernel(reader->code, name, reader->limits, error);
    if (!kernel || !fatinspect_cubin_spend(&reader->budget, name.size + text.data.size, error))
        return false;
    reader->kernel_by_section[symbol.section] = (uint32_t)reader->code->kernels.count;

    for (size_t i = FATINSPECT_KERNEL_SHARED; i <= FATINSPECT_KERNEL_PARAMETER_SIZE; i++)
        kernel->properties[i] = 0;
    kernel->properties[FATINSPECT_KERNEL_CODE_SIZE] = (int64_t)text.data.size;
    kernel->properties[FATINSPECT_KERNEL_REGISTERS] = text.info >> 24; /* if .nv.info is silent */
    kernel->barriers = (uint32_t)(text.flags >> 20) & 0x7f;
    kernel->image_bytes = text.data.size;
    kernel->instructions = text.data;
    fatinspect_sass_judge(text.data, reader->code->target.arch, kernel);
    return true;
}

static bool read_kernels(struct reader *reader, fatinspect_error **error)
{
    for (size_t i = 0; i < reader->symbols.count; i++) {
        struct cubin_symbol symbol = fatinspect_cubin_symbol(&reader->symbols, i);
        if (fatinspect_cubin_symbol_is_kernel(symbol) && !add_kernel(reader, symbol, error))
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
        (struct parameter){u16_at(attribute.payload, 6), attribute.code == INFO_PARAMETER_V2
                                                             ? u16_at(attribute.payload, 8)
                                                             : u32_at(attribute.payload, 8) >> 18};
    return true;
}

/* `symbols` lists the functions that a kernel takes from the driver. */
static bool calls_failed_assertion(const struct reader *reader, struct bytes symbols)
{
    for (size_t at = 0; at < symbols.size; at += sizeof(uint32_t))
        if (HAS_LITERAL(reader->symbols.strings,
                        fatinspect_cubin_symbol(&reader->symbols, u32_at(symbols, at)).name,
                        "__assertfail\0"))
            return true;
    return false;
}

/* `kernel` is NULL in the section that serves the whole cubin. False for a corrupt attribute. */
static bool apply(const struct reader *reader, fatinspect_kernel *kernel,
                  struct attribute attribute)
{
    const uint32_t words[3] = {u32_at(attribute.payload, 0), u32_at(attribute.payload, 4),
                               u32_at(attribute.payload, 8)};
    if (attribute.code == INFO_REGISTER_COUNT || attribute.code == INFO_MIN_STACK_SIZE)
        kernel = kernel_of_symbol(reader, words[0]);
    if (!kernel)
        return true;
    switch (attribute.code) {
    case INFO_REGISTER_COUNT:
        kernel->properties[FATINSPECT_KERNEL_REGISTERS] = words[1];
        break;
    case INFO_MIN_STACK_SIZE: /* all ones where the compiler found no bound */
        kernel->properties[FATINSPECT_KERNEL_STACK] =
            words[1] == UINT32_MAX ? -1 : (int64_t)words[1];
        break;
    case INFO_PARAMETER_SIZE:
        kernel->properties[FATINSPECT_KERNEL_PARAMETER_SIZE] = attribute.value;
        break;
    case INFO_MAX_THREADS:
        kernel->properties[FATINSPECT_KERNEL_MAX_THREADS] = fatinspect_shape_volume(words);
        break;
    case INFO_REQUIRED_BLOCK:
        fatinspect_kernel_set_shape(kernel, FATINSPECT_KERNEL_BLOCK_X, words);
        break;
    case INFO_REQUIRED_CLUSTER:
        fatinspect_kernel_set_shape(kernel, FATINSPECT_KERNEL_CLUSTER_X, words);
        break;
    case INFO_EXTERNS:
        if (kernel->is_straight && calls_failed_assertion(reader, attribute.payload))
            kernel->body = BODY_TRAPS;
        break;
    case INFO_BARRIER_COUNT:
        kernel->barriers = attribute.value & 0xff;
        break;
    case INFO_EXPLICIT_CLUSTER:
        kernel->properties[FATINSPECT_KERNEL_NEEDS_CLUSTER] = 1;
        break;
    case INFO_PARAMETER:
    case INFO_PARAMETER_V2:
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
        count += attribute.code == INFO_PARAMETER || attribute.code == INFO_PARAMETER_V2;
    kernel->parameters =
        fatinspect_arena_alloc(&reader->code->arena, count, sizeof *kernel->parameters, error);
    kernel->parameter_count = kernel->parameters ? count : 0;
    return kernel->parameters != NULL;
}

static bool read_attributes(struct reader *reader, fatinspect_kernel *kernel, struct bytes rest,
                            fatinspect_error **error)
{
    if (!fatinspect_cubin_spend(&reader->budget, rest.size, error) ||
        (kernel && !reserve_parameters(reader, kernel, rest, error)))
        return false;
    bool ok = true;
    for (struct attribute attribute; ok && fatinspect_cubin_attribute(&rest, &attribute);)
        ok = apply(reader, kernel, attribute);
    return (ok && !rest.size) || DAMAGED(error, NO_OFFSET, "the cubin's .nv.info is corrupt");
}

static bool only_prints(const struct reader *reader, uint32_t function)
{
    uint32_t name = fatinspect_cubin_symbol(&reader->symbols, function).name;
    return HAS_LITERAL(reader->symbols.strings, name, "vprintf\0") ||
           HAS_LITERAL(reader->symbols.strings, name, "__assert");
}

/* With -rdc or -G, a kernel may leave its work to a function in another section. */
static bool read_calls(struct reader *reader, struct bytes rest, fatinspect_error **error)
{
    if (!fatinspect_cubin_spend(&reader->budget, rest.size, error))
        return false;
    for (struct call_graph_pair call = {0}; fatinspect_call_graph_next(&rest, &call);) {
        fatinspect_kernel *kernel = kernel_of_symbol(reader, call.symbol);
        if (kernel && kernel->body == BODY_INERT &&
            (call.list == LIST_OF_INDIRECT_CALLS ||
             (call.list == LIST_OF_CALLS && !only_prints(reader, call.other)))) {
            kernel->body = BODY_REAL;
            kernel->is_straight = false;
        }
    }
    return true;
}

/*
 * Every cubin has .debug_frame. -lineinfo adds .nv_debug_line_sass, and -G also adds
 * .nv_debug_info_reg_sass.
 */
static void note_debug_section(struct code *code, struct section section)
{
    struct bytes name = string_at(section.name, 0);
    if (!(memmem(name.data, name.size, ".debug_", 7) ||
          memmem(name.data, name.size, ".nv_debug", 9)) ||
        memmem(name.data, name.size, "debug_frame", 11))
        return;
    code->debug_bytes += section.data.size;
    if (section.data.size && HAS_LITERAL(name, 0, ".nv_debug_line_sass"))
        code->debug_info = MAX(code->debug_info, LINE_INFO);
    if (section.data.size && HAS_LITERAL(name, 0, ".nv_debug_info_reg_sass"))
        code->debug_info = FULL_DEBUG_INFO;
}

/*
 * Sections that belong to a kernel point at its code with sh_info.
 * - .nv.shared.NAME and .nv.local.NAME have a size, but no bytes in the file.
 * - .nv.constantN.NAME is a constant bank. Bank 0 includes the parameters.
 * - From sm_100 on, .nv.capmerc.text.NAME and .nv.merc.* are a Mercury copy of the code, with its
 *   own symbol table. These sections are not more kernels.
 */
static bool read_resources(struct reader *reader, fatinspect_error **error)
{
    for (size_t i = 0; i < reader->cubin.section_count; i++) {
        struct section section = fatinspect_cubin_section(&reader->cubin, i);
        fatinspect_kernel *kernel = kernel_in(reader, section.info);
        if ((section.type == SECTION_INFO &&
             !read_attributes(reader, kernel, section.data, error)) ||
            (section.type == SECTION_CALL_GRAPH && !read_calls(reader, section.data, error)))
            return false;
        if (!kernel)
            note_debug_section(reader->code, section);
        int64_t size = (int64_t)MIN(section.size, (uint64_t)UINT32_MAX);
        if (HAS_LITERAL(section.name, 0, ".nv.capmerc.text."))
            kernel = kernel_of_symbol(reader, section.info & 0xffffff);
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

/* The driver refuses the kernels that reach an undefined symbol. */
static bool find_unresolved(struct reader *reader, fatinspect_error **error)
{
    struct symbol_table table = {0};
    const struct device_symbol **undefined = NULL;
    bool ok = fatinspect_cubin_read_symbols(&reader->cubin, true, reader->limits, &table, error) &&
              (undefined = fatinspect_symbols_find_undefined(&table, error));
    for (size_t i = 0; ok && i < table.references.count; i++)
        reader->code->has_unresolved |= undefined[table.references.items[i].used] != NULL;
    for (size_t i = 0; ok && i < reader->symbols.count; i++) {
        if (!table.symbols.items[i].is_kernel || !undefined[i])
            continue;
        const char *name = undefined[i]->name;
        ok = fatinspect_cubin_spend(&reader->budget, strlen(name), error) &&
             (kernel_of_symbol(reader, i)->unresolved =
                  fatinspect_arena_copy(&reader->code->arena, name, error));
    }
    reader->code->has_unplaced_data = table.has_unplaced_data;
    free(undefined);
    fatinspect_symbols_release(&table);
    return ok;
}

bool fatinspect_cubin_parse(struct bytes bytes, const fatinspect_options *limits, struct code *code,
                            fatinspect_error **error)
{
    struct reader reader = {.code = code, .limits = limits};
    if (!fatinspect_cubin_open(&reader.cubin, bytes, code, error))
        return false;
    code->cubin = bytes;
    reader.budget = fatinspect_cubin_budget(&reader.cubin);
    reader.kernel_by_section =
        allocated(calloc(reader.cubin.section_count, sizeof(uint32_t)), error);
    bool ok = reader.kernel_by_section &&
              fatinspect_cubin_find_symbols(&reader.cubin, &reader.symbols, error) &&
              read_kernels(&reader, error) && read_resources(&reader, error) &&

              (!code->relocatable || find_unresolved(&reader, error));
    free(reader.kernel_by_section);
    fatinspect_code_sort(code);
    return ok;
}
