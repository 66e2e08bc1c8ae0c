/* Searches the code and data of a linked file for addresses of fatbins that have no relocation. */
#include "rewrite/pointers.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 256 * 1024,
    OVERLAP = 8192 /* each block is followed by this much, to finish what starts in it */
};

struct search {
    struct pointers *pointers;
    bool has_fixed_addresses;
    uint64_t got;       /* the base of the large code model's offsets */
    struct bytes block; /* with its overlap */
    size_t size;        /* without */
    uint64_t address;
};

/* An address within the header counts too, since code may read a field of it. */
static void note(struct search *search, uint64_t address, uint64_t reach)
{
    uint64_t distance;
    const fatinspect_fatbin *fatbin = fatinspect_fatbin_near(search->pointers, address, &distance);
    if (fatbin && distance < reach)
        tie(search->pointers, fatbin, TIE_OTHER);
}

static void search_data(struct search *search)
{
    for (size_t at = -search->address % 8; at < search->size; at += 8)
        note(search, u64_at(search->block, at), 1);
}

/* Instructions have no fixed length, so every byte is tried as the start of one. */
static void search_x86_code(struct search *search)
{
    enum {
        LEA = 0x8d,
        MOV = 0x8b,
        WIDE = 0x48,
        MOV_CONSTANT = 0xb8,
        FROM_NEXT_INSTRUCTION = 0x05
    };
    const uint8_t *code = search->block.data;
    for (size_t at = 0; at < search->size; at++) {
        bool is_relative = ((code[at] == LEA) | (code[at] == MOV)) &
                           ((code[at + 1] & 0xc7) == FROM_NEXT_INSTRUCTION);
        bool is_constant = ((code[at] & 0xfe) == WIDE) & ((code[at + 1] & 0xf8) == MOV_CONSTANT);
        if (is_relative)
            note(search,
                 search->address + at + 6 + (uint64_t)(int32_t)u32_at(search->block, at + 2),
                 FATBIN_HEADER_SIZE);
        if (is_constant)
            note(search, search->got + u64_at(search->block, at + 2), 1);
        if (is_constant && search->has_fixed_addresses)
            note(search, u64_at(search->block, at + 2), 1);
    }
    for (size_t at = 0; search->has_fixed_addresses && at < search->size; at++)
        note(search, u32_at(search->block, at), 1);
}

static bool is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

/* B, BL, BR, BLR or RET: the next instruction may be reached only from elsewhere. */
static bool is_jump(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000;
}

/*
 * ADRP gives a page, and a later ADD from the same register the place in it. An ADD that follows
 * straight after another ADRP of that register belongs to that one.
 */
static void follow_page(struct search *search, size_t at, uint64_t page)
{
    uint64_t distance;
    uint32_t target = u32_at(search->block, at) & 0x1f;
    if (!fatinspect_fatbin_near(search->pointers, page, &distance) &&
        !fatinspect_fatbin_near(search->pointers, page + 0xfff, &distance))
        return;
    bool is_overwritten = false;
    for (size_t next = at + 4; next < at + OVERLAP && next < search->block.size; next += 4) {
        uint32_t word = u32_at(search->block, next);
        is_overwritten =
            !is_jump(word) && (is_overwritten || (is_adrp(word) && (word & 0x1f) == target));
        if (!is_overwritten && (word & 0xffc00000) == 0x91000000 && (word >> 5 & 0x1f) == target)
            note(search, page + (word >> 10 & 0xfff), FATBIN_HEADER_SIZE);
    }
}

static void search_arm_code(struct search *search)
{
    for (size_t at = 0; at < search->size; at += 4) {
        uint32_t word = u32_at(search->block, at);
        uint64_t offset = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
        offset -= (offset & 1 << 20) << 1;
        if ((word & 0x9f000000) == 0x10000000) /* ADR */
            note(search, search->address + at + offset, FATBIN_HEADER_SIZE);
        else if (is_adrp(word))
            follow_page(search, at, (search->address + at + (offset << 12)) & ~UINT64_C(0xfff));
    }
}

static bool search_section(struct search *search, const Elf64_Shdr *section,
                           void (*search_block)(struct search *), struct buffer *buffer,
                           fatinspect_error **error)
{
    for (uint64_t at = 0; at < section->sh_size; at += BLOCK_SIZE) {
        uint64_t rest = section->sh_size - at;
        search->size = MIN(rest, (uint64_t)BLOCK_SIZE);
        search->address = section->sh_addr + at;
        if (!fatinspect_source_load(search->pointers->elf->source, section->sh_offset + at,
                                    MIN(rest, (uint64_t)BLOCK_SIZE + OVERLAP), buffer,
                                    &search->block, error))
            return false;
        search_block(search);
    }
    return true;
}

bool fatinspect_find_hidden_pointers(struct pointers *pointers, fatinspect_error **error)
{
    const struct elf_tables *elf = pointers->elf;
    size_t got = fatinspect_elf_section_named(elf, ".got.plt");
    struct search search = {pointers, elf->header.e_type == ET_EXEC};
    search.got = elf->sections[got ? got : fatinspect_elf_section_named(elf, ".got")].sh_addr;
    bool has_relr = false;
    FOR_EACH_SECTION (section, elf)
        has_relr |= section->sh_type == SHT_RELR;

    struct buffer buffer = {0};
    bool ok = true;
    FOR_EACH_SECTION (section, elf) {
        bool is_code = section->sh_flags & SHF_EXECINSTR;
        if (section->sh_type != SHT_PROGBITS || !(section->sh_flags & SHF_ALLOC) ||
            is_fatbin_section(elf, section) || is_record_section(elf, section))
            continue;
        if (is_code)
            ok = ok && search_section(&search, section,
                                      elf->header.e_machine == EM_X86_64 ? search_x86_code
                                                                         : search_arm_code,
                                      &buffer, error);
        if (search.has_fixed_addresses || (has_relr && (section->sh_flags & SHF_WRITE)))
            ok = ok && search_section(&search, section, search_data, &buffer, error);
    }
    free(buffer.data);
    return ok;
}
