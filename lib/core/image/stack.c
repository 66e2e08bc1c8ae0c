#include "core/image/stack.h"

#include "core/image/cubin_symbols.h"
#include "core/image/sass.h"

#include <elf.h>
#include <stdlib.h>

enum {
    STACK_POINTER = 1, /* the register R1 */
    USUAL_ALIGNMENT = 16,
    FIRST_NARROW_ARCH = 50, /* the compilers for Kepler state the stack in full */
};

/*
 * What an instruction means for the stack. A function makes its frame by adding a negative constant
 * to the stack pointer. alloca subtracts a variable.
 */
struct effect {
    enum {
        NOTHING,
        CALLS,
        ADDS_CONSTANT,
        ADDS_VARIABLE,
        ALIGNS
    } kind;
    uint32_t constant;
};

static struct effect effect_of_wide(uint64_t word)
{
    enum {
        IADD3 = 0x010,
        LOP3 = 0x012,
        IMAD = 0x024,
        IADD = 0x035,
        VIADD = 0x036,
        CALL_ABSOLUTE = 0x143,
        CALL_RELATIVE = 0x144,
        WITH_CONSTANT = 4, /* a form of the operands */
    };
    unsigned opcode = word & OPCODE_MASK;
    if (opcode == CALL_ABSOLUTE || opcode == CALL_RELATIVE)
        return (struct effect){CALLS};
    if ((uint16_t)(word >> 16) != STACK_POINTER * 0x101) /* as both result and first operand */
        return (struct effect){NOTHING};
    bool has_constant = (word >> 9 & 7) == WITH_CONSTANT;
    if (opcode == IADD3 || opcode == IADD || opcode == VIADD)
        return (struct effect){has_constant ? ADDS_CONSTANT : ADDS_VARIABLE,
                               (uint32_t)(word >> 32)};
    if (opcode == LOP3 && has_constant)
        return (struct effect){ALIGNS, (uint32_t)(word >> 32)};
    return (struct effect){opcode == IMAD ? ADDS_VARIABLE : NOTHING};
}

static struct effect effect_of_narrow(uint64_t word)
{
    enum {
        LOP32I = 0x040,
        IADD32I = 0x1c0,
        IADD_FROM_MEMORY = 0x4c1,
        IADD = 0x5c1,
        JCAL = 0xe22,
        CAL = 0xe26,
        PRET = 0xe27,
    };
    unsigned opcode = (unsigned)(word >> 52);
    if (opcode == JCAL || opcode == CAL || opcode == PRET)
        return (struct effect){CALLS};
    if ((uint16_t)word != STACK_POINTER * 0x101)
        return (struct effect){NOTHING};
    if (opcode == IADD32I || opcode == LOP32I)
        return (struct effect){opcode == LOP32I ? ALIGNS : ADDS_CONSTANT, (uint32_t)(word >> 20)};
    return (struct effect){opcode == IADD || opcode == IADD_FROM_MEMORY ? ADDS_VARIABLE : NOTHING};
}

struct stack_use {
    uint64_t
        own_size;   /* the code of the section's owner, which the functions that it holds follow */
    uint64_t least; /* bytes that the owner takes, with the largest of those functions */
    bool is_open;
};

static void measure(struct bytes text, unsigned arch, struct stack_use *use)
{
    bool is_wide = arch >= FIRST_WIDE_ARCH;
    size_t step = is_wide ? INSTRUCTION_SIZE : sizeof(uint64_t);
    uint32_t largest_callee = 0;
    bool has_called = false;
    for (size_t at = 0; arch >= FIRST_NARROW_ARCH && at + step <= text.size; at += step) {
        if (!is_wide && at % (4 * step) == 0)
            continue; /* it schedules the next three words */
        uint64_t word = u64_at(text, at);
        struct effect effect = is_wide ? effect_of_wide(word) : effect_of_narrow(word);
        if (effect.kind == NOTHING)
            continue;
        bool is_own = !use->own_size || at < use->own_size;
        if (!is_own && !has_called)
            break; /* the owner only takes the addresses of these functions */
        uint32_t taken = effect.constant > INT32_MAX ? -effect.constant : 0;
        has_called |= effect.kind == CALLS;
        use->is_open |= effect.kind == ADDS_VARIABLE;
        if (effect.kind == ADDS_CONSTANT && !is_own)
            largest_callee = MAX(largest_callee, taken);
        else if (effect.kind == ADDS_CONSTANT)
            use->least += taken;
        else if (effect.kind == ALIGNS && is_own && taken > USUAL_ALIGNMENT)
            use->least += taken - USUAL_ALIGNMENT;
    }
    use->least += largest_callee;
}

struct search {
    struct cubin cubin;
    struct cubin_symbols symbols;
    struct stack_use *uses; /* by section, and one more for what has none */
    uint64_t budget;
};

static struct stack_use *use_of_symbol(const struct search *search, uint64_t symbol)
{
    size_t section = fatinspect_cubin_symbol(&search->symbols, symbol).section;
    return &search->uses[MIN(section, search->cubin.section_count)];
}

/* With -rdc or -G, each function has a section. A pointer may lead to any whose address is taken.
 */
static bool spread_to_callers(struct search *search, struct bytes graph, fatinspect_error **error)
{
    bool pointer_is_open = false;
    for (bool has_changed = true; has_changed;) {
        if (!fatinspect_cubin_spend(&search->budget, graph.size, error))
            return false;
        has_changed = false;
        struct bytes rest = graph;
        for (struct call_graph_pair call = {0}; fatinspect_call_graph_next(&rest, &call);) {
            bool *is_open = &use_of_symbol(search, call.symbol)->is_open;
            if (call.list == LIST_OF_TAKEN_ADDRESSES && *is_open && !pointer_is_open)
                has_changed = pointer_is_open = true;
            if (!*is_open &&
                ((call.list == LIST_OF_INDIRECT_CALLS && pointer_is_open) ||
                 (call.list == LIST_OF_CALLS && use_of_symbol(search, call.other)->is_open)))
                has_changed = *is_open = true;
        }
    }
    return true;
}

static bool read_sections(struct search *search, unsigned arch, fatinspect_error **error)
{
    for (size_t i = 0; i < search->symbols.count; i++) {
        uint64_t start =
            u64_at(search->symbols.entries, i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value));
        struct stack_use *use = use_of_symbol(search, i);
        if (start && ELF64_ST_TYPE(fatinspect_cubin_symbol(&search->symbols, i).info) == STT_FUNC)
            use->own_size = use->own_size ? MIN(use->own_size, start) : start;
    }
    struct bytes graph = {0};
    for (size_t i = 0; i < search->cubin.section_count; i++) {
        struct section section = fatinspect_cubin_section(&search->cubin, i);
        graph = section.type == SECTION_CALL_GRAPH ? section.data : graph;
        if (!HAS_LITERAL(section.name, 0, ".text."))
            continue;
        if (!fatinspect_cubin_spend(&search->budget, section.data.size, error))
            return false;
        measure(section.data, arch, &search->uses[i]);
    }
    return spread_to_callers(search, graph, error);
}

bool fatinspect_find_open_stacks(struct code *code, fatinspect_error **error)
{
    struct search search = {0};
    if (!code->cubin.size || !code->kernels.count)
        return true;
    bool ok = fatinspect_cubin_open(&search.cubin, code->cubin, &(struct code){0}, error) &&
              fatinspect_cubin_find_symbols(&search.cubin, &search.symbols, error) &&
              (search.uses =
                   allocated(calloc(search.cubin.section_count + 1, sizeof *search.uses), error));
    search.budget = fatinspect_cubin_budget(&search.cubin);
    ok = ok && read_sections(&search, code->target.arch, error);
    for (size_t i = 0; ok && i < search.symbols.count; i++) {
        struct cubin_symbol symbol = fatinspect_cubin_symbol(&search.symbols, i);
        const struct stack_use *use = use_of_symbol(&search, i);
        if (!fatinspect_cubin_symbol_is_kernel(symbol) || (!use->least && !use->is_open))
            continue;
        struct bytes name = string_at(search.symbols.strings, symbol.name);
        fatinspect_kernel *kernel = symbol.name + name.size < search.symbols.strings.size
                                        ? fatinspect_code_find(code, (const char *)name.data)
                                        : NULL;
        if (kernel) /* a relocatable cubin states no stack yet */
            kernel->has_open_stack =
                use->is_open ||
                (!code->relocatable &&
                 use->least > (uint64_t)kernel->properties[FATINSPECT_KERNEL_STACK]);
    }
    free(search.uses);
    return ok;
}
