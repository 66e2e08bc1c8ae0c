#include "core/image/cubin_front.h"

#include "core/image/cubin_elf.h"

#include <elf.h>

/* NVIDIA's tools start the section names so, and then the symbol names, which come next. */
#define TABLE_START "\0.shstrtab\0.strtab\0.symtab\0"
/* Only a kernel has this bank, which holds its parameters and the shape of its launch. */
#define KERNEL_BANK ".nv.constant0."
/* The types of the two notes, each with the owner that follows it. */
#define TOOL_NOTE "\xd0\x07\0\0NVIDIA Corp\0"
#define CUDA_NOTE "\xe8\x03\0\0NVIDIA Corp\0"

enum {
    NOTE_TYPE = 8, /* after the sizes of the owner and of the payload */
    OWNER_SIZE = 12
};

static enum front_result expect_table(struct bytes front, size_t at)
{
    if (!range_fits(at, sizeof TABLE_START - 1, front.size))
        return FRONT_TOO_SHORT;
    return HAS_LITERAL(front, at, TABLE_START) ? FRONT_DONE : FRONT_UNUSUAL;
}

/* Some cubins of cuBLASLt and cuDNN have their section table directly after the ELF header. */
static bool starts_with_sections(struct bytes front)
{
    return u64_at(front, offsetof(Elf64_Ehdr, e_shoff)) == sizeof(Elf64_Ehdr);
}

static enum front_result find_section_names(struct front_reader *reader, struct bytes front)
{
    if (front.size < sizeof(Elf64_Ehdr))
        return FRONT_TOO_SHORT;
    size_t index = u16_at(front, offsetof(Elf64_Ehdr, e_shstrndx));
    if (!starts_with_sections(front)) {
        enum front_result start = expect_table(front, sizeof(Elf64_Ehdr));
        if (start == FRONT_DONE)
            reader->at = sizeof(Elf64_Ehdr) + sizeof TABLE_START - 1;
        return index == 1 ? start : FRONT_UNUSUAL;
    }
    size_t header = sizeof(Elf64_Ehdr) + index * sizeof(Elf64_Shdr);
    if (!range_fits(header, sizeof(Elf64_Shdr), front.size))
        return FRONT_TOO_SHORT;
    uint64_t offset = u64_at(front, header + offsetof(Elf64_Shdr, sh_offset));
    uint64_t size = u64_at(front, header + offsetof(Elf64_Shdr, sh_size));
    if (!range_fits(offset, size, front.size))
        return FRONT_TOO_SHORT;
    reader->at = (size_t)offset;
    reader->names_end = (size_t)(offset + size);
    return offset ? FRONT_DONE : FRONT_UNUSUAL;
}

enum front_result fatinspect_front_kernels(struct front_reader *reader, struct bytes front,
                                           const fatinspect_options *limits)
{
    enum front_result start = reader->at ? FRONT_DONE : find_section_names(reader, front);
    if (start != FRONT_DONE)
        return start;
    while (!starts_with_sections(front) || reader->at < reader->names_end) {
        /* An empty name is no sign of the end: ptxas blanks out the names that it drops. */
        if (reader->at < front.size && !front.data[reader->at]) {
            reader->at++;
            continue;
        }
        struct bytes name = string_at(front, reader->at);
        if (name.size > limits->max_name_length || reader->kernels.count >= limits->max_entries)
            return FRONT_UNUSUAL;
        if (reader->at + name.size >= front.size)
            return FRONT_TOO_SHORT;
        if (HAS_LITERAL(name, 0, ".shstrtab") && !starts_with_sections(front)) {
            reader->names_end = reader->at - 1;
            return expect_table(front, reader->names_end);
        }
        if (HAS_LITERAL(name, 0, KERNEL_BANK) &&
            !PUSH(reader->kernels, (const char *)name.data + strlen(KERNEL_BANK), NULL))
            return FRONT_UNUSUAL;
        reader->at += name.size + 1;
    }
    return reader->kernels.count ? FRONT_DONE : FRONT_UNUSUAL;
}

/* Takes a whole note off `rest`. */
static bool take_note(struct bytes *rest, struct bytes *note)
{
    return rest->size >= NOTE_PAYLOAD &&
           bytes_take(rest, NOTE_PAYLOAD + round_up(u32_at(*rest, 4), 4), note);
}

/* A linked cubin has a note for each tool that made it. The first is that of the last tool. */
enum front_result fatinspect_front_notes(struct front_reader *reader, struct bytes front,
                                         struct code *code)
{
    const size_t length = sizeof TOOL_NOTE - 1;
    size_t from = MAX(reader->at, sizeof(Elf64_Ehdr));
    if (!range_fits(from, length, front.size))
        return FRONT_TOO_SHORT;
    const uint8_t *found = memmem(front.data + from, front.size - from, TOOL_NOTE, length);
    reader->at = found ? (size_t)(found - front.data) : front.size - length;
    if (!found)
        return FRONT_TOO_SHORT;

    struct bytes rest = {found - NOTE_TYPE, front.size - reader->at + NOTE_TYPE};
    struct bytes tool_note;
    if (u32_at(rest, 0) != OWNER_SIZE)
        return FRONT_UNUSUAL;
    if (!take_note(&rest, &tool_note))
        return FRONT_TOO_SHORT;
    struct bytes cuda_note;
    do {
        if (!take_note(&rest, &cuda_note))
            return FRONT_TOO_SHORT;
    } while (HAS_LITERAL(cuda_note, NOTE_TYPE, TOOL_NOTE));
    if (!HAS_LITERAL(cuda_note, NOTE_TYPE, CUDA_NOTE))
        return FRONT_UNUSUAL;
    fatinspect_cubin_read_notes(tool_note, cuda_note, code);
    return FRONT_DONE;
}

/* Moves to the first count of registers, which is in the first of the sections of attributes. */
static bool find_attributes(struct front_reader *reader, struct bytes front)
{
    static const uint8_t start[] = {4, INFO_REGISTER_COUNT, 8, 0};
    const uint8_t *found =
        range_fits(reader->at, sizeof start, front.size)
            ? memmem(front.data + reader->at, front.size - reader->at, start, sizeof start)
            : NULL;
    if (found)
        reader->at = (size_t)(found - front.data);
    else if (front.size > sizeof start)
        reader->at = MAX(reader->at, front.size - sizeof start);
    return reader->is_in_attributes = found != NULL;
}

enum front_result fatinspect_front_demands(struct front_reader *reader, struct bytes front)
{
    enum {
        LAST_FORMAT = 4
    };
    if (!reader->kernels.count)
        return FRONT_DONE;
    if (starts_with_sections(front))
        return FRONT_UNUSUAL; /* the attributes follow the code */
    if (!reader->is_in_attributes && !find_attributes(reader, front))
        return FRONT_TOO_SHORT;
    struct bytes rest = {front.data + reader->at, front.size - reader->at};
    for (struct attribute attribute; rest.size; reader->at = front.size - rest.size) {
        uint8_t format = u8_at(rest, 0);
        if (!format || format > LAST_FORMAT) /* another kind of section starts here */
            return reader->functions >= reader->kernels.count ? FRONT_DONE : FRONT_UNUSUAL;
        if (!fatinspect_cubin_attribute(&rest, &attribute))
            break;
        const uint32_t shape[3] = {u32_at(attribute.payload, 0), u32_at(attribute.payload, 4),
                                   u32_at(attribute.payload, 8)};
        bool is_cluster = attribute.code == INFO_REQUIRED_CLUSTER;
        reader->functions += attribute.code == INFO_API_VERSION;
        reader->may_be_demanding |= (is_cluster || attribute.code == INFO_REQUIRED_BLOCK) &&
                                    fatinspect_shape_is_demanding(shape, is_cluster);
    }
    return FRONT_TOO_SHORT;
}
