#include "core/host/pe.h"

#include "core/base/text.h"
#include "core/host/records.h"

#include <stdlib.h>

enum {
    AT_PE_OFFSET = 0x3c,
    COFF_HEADER_SIZE = 20,
    BIG_HEADER_SIZE = 56,
    SECTION_SIZE = 40,
    PE32_PLUS = 0x20b,
    CONTAINS_CODE = 0x20,
    CONTAINS_DATA = 0x40,
    DISCARDABLE = 0x02000000,
};

/* An object built with /bigobj starts with this, and has a class id at offset 12. */
#define BIG_SIGNATURE "\0\0\xff\xff\x02\0"
#define BIG_CLASS "\xc7\xa1\xba\xd1"

struct headers {
    uint16_t machine;
    uint32_t section_count;
    uint64_t sections, strings; /* offsets of the tables; `strings` may be 0 */
    uint64_t image_base;
    bool is_64_bit;
};

static const char *machine_name(uint16_t machine)
{
    switch (machine) {
    case 0x8664:
        return "x86-64";
    case 0xaa64:
        return "aarch64";
    case 0x14c:
        return "x86";
    default:
        return "other";
    }
}

bool fatinspect_is_pe(struct bytes start)
{
    if (!HAS_LITERAL(start, 0, "MZ"))
        return false;
    /* Where the signature lies past these bytes, the DOS header must at least not be text. */
    uint32_t at = u32_at(start, AT_PE_OFFSET);
    return range_fits(at, 4, start.size) && start.size > AT_PE_OFFSET + 4
               ? HAS_LITERAL(start, at, "PE\0\0")
               : at < 0x10000 && (start.size < 4 || string_at(start, 0).size < start.size);
}

static bool is_big_object(struct bytes start)
{
    return HAS_LITERAL(start, 0, BIG_SIGNATURE) && HAS_LITERAL(start, 12, BIG_CLASS);
}

/* COFF has no magic number: this asks for a 64-bit machine and a first section like ".text". */
bool fatinspect_is_coff(struct bytes start)
{
    uint16_t machine = u16_at(start, 0);
    return is_big_object(start) || ((machine == 0x8664 || machine == 0xaa64) && u16_at(start, 2) &&
                                    !u16_at(start, 16) && u8_at(start, COFF_HEADER_SIZE) == '.');
}

static struct headers coff_headers(struct bytes coff, uint64_t offset)
{
    enum {
        SYMBOL_SIZE = 18,
        BIG_SYMBOL_SIZE = 20
    };
    if (is_big_object(coff))
        return (struct headers){u16_at(coff, 6), u32_at(coff, 44), BIG_HEADER_SIZE,
                                .strings = u32_at(coff, 48) +
                                           (uint64_t)u32_at(coff, 52) * BIG_SYMBOL_SIZE};
    return (struct headers){u16_at(coff, 0), u16_at(coff, 2),
                            offset + COFF_HEADER_SIZE + u16_at(coff, 16),
                            .strings = u32_at(coff, 8) + (uint64_t)u32_at(coff, 12) * SYMBOL_SIZE};
}

/* The string table, which starts with its own size, is the last thing in an object. */
static bool check_strings(const struct source *source, uint64_t at, fatinspect_error **error)
{
    uint8_t raw[4];
    return !at || (fatinspect_source_read(source, at, raw, sizeof raw, error) &&
                   (range_fits(at, u32_at((struct bytes){raw, sizeof raw}, 0), source->size) ||
                    DAMAGED(error, source->size, "the file is cut short within its names")));
}

static bool read_headers(struct host_reader *host, struct headers *headers,
                         fatinspect_error **error)
{
    const struct source *source = host->source;
    uint8_t raw[256];
    struct bytes view;
    if (!fatinspect_source_peek(source, 0, source->size, raw, sizeof raw, &view, error))
        return false;
    if (!HAS_LITERAL(view, 0, "MZ")) {
        host->format = FATINSPECT_FORMAT_COFF_OBJECT;
        *headers = coff_headers(view, 0);
        return check_strings(source, headers->strings, error);
    }

    host->format = FATINSPECT_FORMAT_PE;
    uint64_t at = u32_at(view, AT_PE_OFFSET);
    struct bytes coff;
    struct bytes optional;
    if (!fatinspect_source_peek(source, at, source->size, raw, sizeof raw, &view, error))
        return false;
    if (!HAS_LITERAL(view, 0, "PE\0\0") || !bytes_slice(view, 4, COFF_HEADER_SIZE, &coff) ||
        !bytes_slice(view, 24, MIN(u16_at(coff, 16), sizeof raw - 24), &optional))
        return DAMAGED(error, at, "its PE header is cut short or corrupt");
    *headers = coff_headers(coff, at + 4);
    headers->is_64_bit = u16_at(optional, 0) == PE32_PLUS;
    headers->image_base = headers->is_64_bit ? u64_at(optional, 24) : u32_at(optional, 28);

    /* The signature is the last thing in the file, and the one thing outside the sections. */
    uint64_t signature = headers->is_64_bit ? 144 : 128;
    return !u32_at(optional, signature + 4) ||
           range_fits(u32_at(optional, signature), u32_at(optional, signature + 4), source->size) ||
           DAMAGED(error, source->size, "the file is cut short within its signature");
}

/* A name of more than eight characters is stored as "/" and an offset in the string table. */
static bool read_name(const struct host_reader *host, const struct headers *headers,
                      struct bytes section, struct label *name, fatinspect_error **error)
{
    *name = (struct label){{0}};
    memcpy(name->s, section.data, 8);
    if (name->s[0] != '/' || !headers->strings)
        return true;
    uint64_t at = headers->strings + strtoul(name->s + 1, NULL, 10);
    struct bytes view;
    *name = (struct label){{0}};
    return fatinspect_source_peek(host->source, at, host->source->size, name->s, sizeof name->s - 1,
                                  &view, error) &&
           (view.size ||
            DAMAGED(error, host->source->size, "the file is cut short before its names"));
}

static bool add_section(struct host_reader *host, const struct headers *headers,
                        struct bytes section, fatinspect_error **error)
{
    struct label name;
    uint32_t used = u32_at(section, 8);
    uint32_t flags = u32_at(section, 36);
    struct mapping place = {headers->image_base + u32_at(section, 12), u32_at(section, 20),
                            u32_at(section, 16), false};
    if (!read_name(host, headers, section, &name, error))
        return false;
    host->layout->linked_size += MAX(used, place.size);
    if (!place.offset || !place.size)
        return true;
    if (!range_fits(place.offset, place.size, host->source->size))
        return DAMAGED(error, host->source->size, "the file is cut short within section %s",
                       name.s);
    if (used && !is_object_format(host->format))
        place.size = MIN(place.size, used); /* the rest is padding */
    bool holds_data = (flags & (CONTAINS_CODE | CONTAINS_DATA | DISCARDABLE)) == CONTAINS_DATA;
    return PUSH(host->layout->mappings, place, error) &&
           fatinspect_layout_add_section(host, name.s, place, holds_data, error);
}

static bool read_sections(struct host_reader *host, const struct headers *headers,
                          fatinspect_error **error)
{
    if (!headers->section_count)
        return DAMAGED(error, headers->sections, "it has no sections");
    struct buffer buffer = {0};
    struct bytes table;
    bool ok = fatinspect_source_load(host->source, headers->sections,
                                     (uint64_t)headers->section_count * SECTION_SIZE, &buffer,
                                     &table, error);
    for (struct bytes section; ok && bytes_take(&table, SECTION_SIZE, &section);)
        ok = add_section(host, headers, section, error);
    free(buffer.data);
    return ok;
}

bool fatinspect_pe_read(struct host_reader *host, fatinspect_error **error)
{
    struct headers headers;
    if (!read_headers(host, &headers, error))
        return false;
    host->machine = machine_name(headers.machine);

    host->layout->has_sections = true;
    if (!read_sections(host, &headers, error))
        return false;
    fatinspect_layout_sort(host->layout);
    return !headers.is_64_bit || fatinspect_records_find(host, error);
}
