#include "core/image/cubin_resources.h"

#include "core/base/text.h"
#include "core/image/cubin_symbols.h"

#include <elf.h>
#include <stdlib.h>

enum {
    MOST_BANKS = 18,
    INFO_IMAGE_SLOT = 0x02, /* a texture or a surface that a kernel uses */
    SYMBOL_TEXTURE = 10,
    SYMBOL_SURFACE = 11,
    SYMBOL_SAMPLER = 12
};

struct tally {
    fatinspect_resources resources;
    unsigned bank_numbers[MOST_BANKS];
    uint64_t bank_sizes[MOST_BANKS];
};

struct reading {
    struct cubin cubin;
    struct cubin_symbols symbols;
    uint32_t *symbol_by_section; /* that of the function whose code it is; else 0 */
    uint32_t *tally_by_section;  /* for the code of a function; else 0, */
    ARRAY(struct tally) tallies; /* which is what they have in common */
    uint64_t budget;
    fatinspect_error **error;
};

static struct tally *tally_in(const struct reading *reading, uint32_t section)
{
    bool is_there = section < reading->cubin.section_count;
    return &reading->tallies.items[is_there ? reading->tally_by_section[section] : 0];
}

/* A function that was inlined into the section of a kernel has a symbol there too, named with $. */
static bool is_function(const struct reading *reading, struct cubin_symbol symbol)
{
    return ELF64_ST_TYPE(symbol.info) == STT_FUNC &&
           !HAS_LITERAL(reading->symbols.strings, symbol.name, "$") &&
           HAS_LITERAL(fatinspect_cubin_section(&reading->cubin, symbol.section).name, 0, ".text.");
}

static bool add_function(struct reading *reading, uint32_t section)
{
    struct cubin_symbol symbol =
        fatinspect_cubin_symbol(&reading->symbols, reading->symbol_by_section[section]);
    struct bytes name = string_at(reading->symbols.strings, symbol.name);
    struct tally tally = {{name.size ? (const char *)name.data : "",
                           fatinspect_cubin_section(&reading->cubin, section).info >> 24}};
    reading->tally_by_section[section] = (uint32_t)reading->tallies.count;
    return fatinspect_cubin_spend(&reading->budget, name.size, reading->error) &&
           PUSH(reading->tallies, tally, reading->error);
}

static void count_handle(fatinspect_resources *resources, struct cubin_symbol symbol)
{
    resources->textures += ELF64_ST_TYPE(symbol.info) == SYMBOL_TEXTURE;
    resources->surfaces += ELF64_ST_TYPE(symbol.info) == SYMBOL_SURFACE;
    resources->samplers += ELF64_ST_TYPE(symbol.info) == SYMBOL_SAMPLER;
}

static void read_attributes(const struct reading *reading, struct tally *owner, struct bytes rest)
{
    for (struct attribute attribute; fatinspect_cubin_attribute(&rest, &attribute);) {
        struct cubin_symbol symbol =
            fatinspect_cubin_symbol(&reading->symbols, u32_at(attribute.payload, 0));
        fatinspect_resources *named = &tally_in(reading, symbol.section)->resources;
        uint32_t value = u32_at(attribute.payload, 4);
        bool is_kernel = named->function && is_function(reading, symbol) &&
                         fatinspect_cubin_symbol_is_kernel(symbol);
        if (attribute.code == INFO_REGISTER_COUNT && is_kernel)
            named->registers = value;
        else if (attribute.code == INFO_MIN_STACK_SIZE && is_kernel)
            named->stack = value == UINT32_MAX ? -1 : (int64_t)value;
        else if (attribute.code == INFO_IMAGE_SLOT)
            count_handle(&owner->resources, symbol);
    }
}

static void add_bank(struct tally *tally, struct section section)
{
    size_t at = tally->resources.bank_count;
    unsigned number = 0;
    for (size_t i = strlen(".nv.constant"); is_digit(u8_at(section.name, i)) && number < 100; i++)
        number = 10 * number + (unsigned)(u8_at(section.name, i) - '0');
    if (at == MOST_BANKS)
        return;
    tally->bank_numbers[at] = number;
    tally->bank_sizes[at] = section.size;
    tally->resources.bank_count++;
}

static bool read_section(struct reading *reading, struct section section)
{
    struct tally *tally = tally_in(reading, section.info);
    if (section.type == SECTION_INFO) {
        if (!fatinspect_cubin_spend(&reading->budget, section.data.size, reading->error))
            return false;
        read_attributes(reading, tally, section.data);
    } else if (HAS_LITERAL(section.name, 0, ".nv.constant")) {
        add_bank(tally, section);
    } else if (HAS_LITERAL(section.name, 0, ".nv.shared.")) {
        tally->resources.shared += section.size;
    } else if (HAS_LITERAL(section.name, 0, ".nv.local.")) {
        tally->resources.local += section.size;
    } else if (HAS_LITERAL(section.name, 0, ".nv.global")) {
        tally->resources.global += section.size;
    }
    return true;
}

static bool read_all(struct reading *reading)
{
    bool ok = fatinspect_cubin_find_symbols(&reading->cubin, &reading->symbols, reading->error) &&
              PUSH(reading->tallies, (struct tally){{NULL}}, reading->error);
    for (uint32_t i = 0; ok && i < reading->symbols.count; i++) {
        struct cubin_symbol symbol = fatinspect_cubin_symbol(&reading->symbols, i);
        if (is_function(reading, symbol))
            reading->symbol_by_section[symbol.section] = i;
    }
    for (uint32_t i = 0; ok && i < reading->cubin.section_count; i++)
        ok = !reading->symbol_by_section[i] || add_function(reading, i);
    for (size_t i = 0; ok && i < reading->cubin.section_count; i++)
        ok = read_section(reading, fatinspect_cubin_section(&reading->cubin, i));
    return ok;
}

bool fatinspect_cubin_walk_resources(struct bytes bytes, fatinspect_resources_fn receive,
                                     void *data, fatinspect_error **error)
{
    struct reading reading = {.error = error};
    struct code code = {0};
    if (!fatinspect_cubin_open(&reading.cubin, bytes, &code, error))
        return false;
    reading.budget = fatinspect_cubin_budget(&reading.cubin);
    reading.tally_by_section =
        allocated(calloc(reading.cubin.section_count + 1, sizeof(uint32_t)), error);
    reading.symbol_by_section =
        allocated(calloc(reading.cubin.section_count + 1, sizeof(uint32_t)), error);
    bool ok = reading.tally_by_section && reading.symbol_by_section && read_all(&reading);
    FOR_EACH (tally, reading.tallies) {
        tally->resources.bank_numbers = tally->bank_numbers;
        tally->resources.bank_sizes = tally->bank_sizes;
        ok = ok && (receive(&tally->resources, data) ||
                    FAIL(error, FATINSPECT_STOPPED, "stopped by the caller"));
    }
    free(reading.tallies.items);
    free(reading.tally_by_section);
    free(reading.symbol_by_section);
    return ok;
}
