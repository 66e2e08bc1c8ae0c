#include "core/image/cubin_elf.h"

#include "core/target/release.h"

#include <elf.h>
#include <stdlib.h>

#define HEADER(field) offsetof(Elf64_Ehdr, field)
#define SECTION(field) offsetof(Elf64_Shdr, field)

enum {
    MACHINE_CUDA = 190,
    ABI7_ARCH_SPECIFIC = 0x800, /* before sm_90 this bit meant something else */
    ABI8_ARCH_SPECIFIC = 0x8,   /* CUDA 12.8 and 12.9; later ones use .nv.compat */
    COMPAT_ARCH_SPECIFIC = 9,
    ATTRIBUTE_WITH_PAYLOAD = 4,
    LONGEST_PREFIX = 32,
};

bool fatinspect_is_cubin(struct bytes start)
{
    return HAS_LITERAL(start, 0, ELF_MAGIC) && u8_at(start, EI_DATA) == ELFDATA2LSB &&
           u16_at(start, HEADER(e_machine)) == MACHINE_CUDA;
}

/* Memory that the GPU sets aside has a size but no bytes, under several section types. */
static bool takes_room(uint32_t type)
{
    enum {
        CUDA_GLOBAL = SHT_LOPROC + 0x7,
        CUDA_LOCAL = SHT_LOPROC + 0x9,
        CUDA_SHARED = SHT_LOPROC + 0xa,
        CUDA_RESERVED_SHARED = SHT_LOPROC + 0x15
    };
    return type != SHT_NULL && type != SHT_NOBITS && type != CUDA_GLOBAL && type != CUDA_LOCAL &&
           type != CUDA_SHARED && type != CUDA_RESERVED_SHARED;
}

static bool check_header(struct bytes header, fatinspect_error **error)
{
    if (!fatinspect_is_cubin(header))
        return DAMAGED(error, NO_OFFSET, "it does not start with a cubin's ELF header");
    if (u8_at(header, EI_CLASS) != ELFCLASS64)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "32-bit cubins are not supported");
    if (header.size < sizeof(Elf64_Ehdr))
        return DAMAGED(error, NO_OFFSET, "the cubin's ELF header is cut short");
    return (u64_at(header, HEADER(e_shoff)) >= sizeof(Elf64_Ehdr) &&
            u16_at(header, HEADER(e_shentsize)) == sizeof(Elf64_Shdr)) ||
           DAMAGED(error, NO_OFFSET, "the cubin has no section table");
}

/* From 65,280 sections on, their number stands in the first section header. */
static uint64_t table_size(struct bytes header, struct bytes first_section)
{
    uint64_t count = u16_at(header, HEADER(e_shnum));
    if (!count)
        count = u64_at(first_section, SECTION(sh_size));
    return count && count <= UINT32_MAX ? count * sizeof(Elf64_Shdr) : UINT64_MAX;
}

static bool cut_short(fatinspect_error **error)
{
    return DAMAGED(error, NO_OFFSET, "the cubin is cut short, or its tables are corrupt");
}

static bool extend(uint64_t *extent, uint64_t offset, uint64_t size, uint64_t most)
{
    if (size && !range_fits(offset, size, most))
        return false;
    *extent = MAX(*extent, size ? offset + size : 0);
    return true;
}

static bool measure(struct bytes header, struct bytes table, uint64_t most, uint64_t *extent,
                    fatinspect_error **error)
{
    *extent = u64_at(header, HEADER(e_shoff)) + table.size;
    bool ok = extend(extent, u64_at(header, HEADER(e_phoff)),
                     u16_at(header, HEADER(e_phnum)) * sizeof(Elf64_Phdr), most);
    for (struct bytes entry; ok && bytes_take(&table, sizeof(Elf64_Shdr), &entry);)
        ok = !takes_room(u32_at(entry, SECTION(sh_type))) ||
             extend(extent, u64_at(entry, SECTION(sh_offset)), u64_at(entry, SECTION(sh_size)),
                    most);
    return ok || cut_short(error);
}

bool fatinspect_cubin_measure(const struct source *source, uint64_t offset, uint64_t end,
                              uint64_t *size, fatinspect_error **error)
{
    struct source part = source_part(source, offset, end - offset);
    uint8_t raw[2][sizeof(Elf64_Ehdr)];
    struct bytes header;
    struct bytes table;
    if (!fatinspect_source_peek(&part, 0, part.size, raw[0], sizeof raw[0], &header, error) ||
        !check_header(header, error))
        return false;
    uint64_t at = u64_at(header, HEADER(e_shoff));
    if (!fatinspect_source_peek(&part, at, part.size, raw[1], sizeof raw[1], &table, error))
        return false;

    /* A cubin that is real starts with a null section; this keeps chance matches cheap. */
    uint64_t length = table_size(header, table);
    if (!range_fits(at, length, part.size) || u32_at(table, SECTION(sh_type)) != SHT_NULL)
        return cut_short(error);
    struct buffer buffer = {0};
    bool ok = fatinspect_source_load(&part, at, length, &buffer, &table, error) &&
              measure(header, table, part.size, size, error);
    free(buffer.data);
    return ok;
}

struct section fatinspect_cubin_section(const struct cubin *cubin, uint64_t index)
{
    struct section section = {0};
    struct bytes entry;
    if (index >= cubin->section_count ||
        !bytes_slice(cubin->table, index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr), &entry))
        return section;
    section.type = u32_at(entry, SECTION(sh_type));
    section.link = u32_at(entry, SECTION(sh_link));
    section.info = u32_at(entry, SECTION(sh_info));
    section.size = u64_at(entry, SECTION(sh_size));
    section.flags = u64_at(entry, SECTION(sh_flags));
    uint64_t name = u32_at(entry, SECTION(sh_name));
    if (name < cubin->names.size)
        bytes_slice(cubin->names, name, MIN(cubin->names.size - name, (uint64_t)LONGEST_PREFIX),
                    &section.name);
    if (takes_room(section.type))
        bytes_slice(cubin->bytes, u64_at(entry, SECTION(sh_offset)), section.size, &section.data);
    return section;
}

bool fatinspect_cubin_attribute(struct bytes *rest, struct attribute *attribute)
{
    *attribute = (struct attribute){.code = u8_at(*rest, 1), .value = u16_at(*rest, 2)};
    size_t length = u8_at(*rest, 0) == ATTRIBUTE_WITH_PAYLOAD ? attribute->value : 0;
    struct bytes record;
    return bytes_take(rest, 4 + length, &record) &&
           bytes_slice(record, 4, length, &attribute->payload);
}

bool fatinspect_compat_is_arch_specific(struct bytes compat)
{
    for (struct attribute attribute; fatinspect_cubin_attribute(&compat, &attribute);)
        if (attribute.code == COMPAT_ARCH_SPECIFIC && (attribute.value & 0xff) == 1)
            return true;
    return false;
}

/* What follows `marker` in a note, as a short string. */
static struct label text_after(struct bytes note, const char *marker)
{
    struct label label = {{0}};
    size_t skip = strlen(marker);
    const uint8_t *found = note.size ? memmem(note.data, note.size, marker, skip) : NULL;
    if (found) {
        struct bytes rest = string_at(note, (uint64_t)(found - note.data) + skip);
        memcpy(label.s, rest.data, MIN(rest.size, sizeof label.s - 1));
    }
    return label;
}

/* This note holds the tool's release and its options, which alone show a family target. */
static void read_toolkit_note(struct bytes note, struct code *code)
{
    struct label release = text_after(note, "release ");
    const char *at = release.s;
    unsigned parts[2];
    if (fatinspect_read_dotted(&at, parts, 2) == 2 && parts[0] < 100 && parts[1] < 10)
        code->toolkit = VERSION(parts[0], parts[1]);

    struct label arch = text_after(note, "-arch sm_");
    struct target target;
    at = arch.s;
    if (fatinspect_target_read(&at, &target) && target.arch == code->target.arch &&
        !code->target.suffix)
        code->target.suffix = target.suffix;
}

void fatinspect_cubin_read_notes(struct bytes tool_note, struct bytes cuda_note, struct code *code)
{
    enum {
        FIRST_WITH_TOOLKIT = 2 /* the version of the note that CUDA 13 writes */
    };
    unsigned toolkit = u16_at(cuda_note, NOTE_PAYLOAD + 4);
    code->source_arch = u16_at(cuda_note, NOTE_PAYLOAD + 2);
    if (u16_at(cuda_note, NOTE_PAYLOAD) >= FIRST_WITH_TOOLKIT)
        code->toolkit = VERSION(toolkit / 10, toolkit % 10);
    read_toolkit_note(tool_note, code);
}

static void read_note_sections(const struct cubin *cubin, struct code *code)
{
    struct bytes tool_note = {0};
    struct bytes cuda_note = {0};
    for (size_t i = 0; i < cubin->section_count; i++) {
        struct section section = fatinspect_cubin_section(cubin, i);
        if (HAS_LITERAL(section.name, 0, ".note.nv.tkinfo"))
            tool_note = section.data;
        else if (HAS_LITERAL(section.name, 0, ".nv.compat"))
            code->compat = section.data;
        else if (HAS_LITERAL(section.name, 0, ".note.nv.cuinfo") ||
                 HAS_LITERAL(section.name, 0, ".note.nv.cuver"))
            cuda_note = section.data;
    }
    if (fatinspect_compat_is_arch_specific(code->compat))
        code->target.suffix = 'a';
    fatinspect_cubin_read_notes(tool_note, cuda_note, code);
}

bool fatinspect_cubin_start_toolkit(struct bytes start, unsigned *toolkit)
{
    if (start.size < CUBIN_START_SIZE || !fatinspect_is_cubin(start) || cubin_has_notes(start))
        return false;
    uint32_t version = u32_at(start, HEADER(e_version));
    *toolkit = version >= 30 && version < 130 ? VERSION(version / 10, version % 10) : 0;
    return true;
}

bool fatinspect_cubin_identify(struct bytes header, struct code *code, fatinspect_error **error)
{
    uint32_t flags = u32_at(header, HEADER(e_flags));
    uint8_t abi = u8_at(header, EI_ABIVERSION);
    if (!check_header(header, error))
        return false;
    if (abi > 8)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "cubin ABI version %u is not known", abi);
    code->relocatable = u16_at(header, HEADER(e_type)) == ET_REL;
    code->target.kind = FATINSPECT_KIND_CUBIN;
    if (cubin_has_notes(header)) {
        code->target.arch = flags >> 8 & 0xff;
        code->target.suffix = flags & ABI8_ARCH_SPECIFIC ? 'a' : '\0';
    } else {
        code->target.arch = flags & 0xff;
        code->target.suffix = (flags & ABI7_ARCH_SPECIFIC) && code->target.arch >= 90 ? 'a' : '\0';
        code->source_arch = flags >> 16 & 0xff;
        fatinspect_cubin_start_toolkit(header, &code->toolkit);
    }
    return true;
}

bool fatinspect_cubin_open(struct cubin *cubin, struct bytes bytes, struct code *code,
                           fatinspect_error **error)
{
    *cubin = (struct cubin){.bytes = bytes};
    if (!fatinspect_cubin_identify(bytes, code, error))
        return false;
    uint64_t at = u64_at(bytes, HEADER(e_shoff));
    uint64_t extent;
    struct bytes first;
    if (!bytes_slice(bytes, at, sizeof(Elf64_Shdr), &first) ||
        !bytes_slice(bytes, at, table_size(bytes, first), &cubin->table))
        return cut_short(error);
    if (!measure(bytes, cubin->table, bytes.size, &extent, error))
        return false;
    cubin->section_count = cubin->table.size / sizeof(Elf64_Shdr);

    uint32_t names = u16_at(bytes, HEADER(e_shstrndx));
    struct section section = fatinspect_cubin_section(
        cubin, names == SHN_XINDEX ? u32_at(first, SECTION(sh_link)) : names);
    if (section.type != SHT_STRTAB)
        return DAMAGED(error, NO_OFFSET, "the cubin's sections have no names");
    cubin->names = section.data;
    if (cubin_has_notes(bytes))
        read_note_sections(cubin, code);
    return true;
}
