#include "core/host/elf.h"

#include "core/base/text.h"
#include "core/host/elf_dynamic.h"
#include "core/host/elf_symbols.h"
#include "core/host/records.h"

#include <errno.h>
#include <inttypes.h>

enum {
    SECTION_IS_LARGE = 0x10000000 /* SHF_X86_64_LARGE: out of the reach of 32-bit relocations */
};

static const char *machine_name(const GElf_Ehdr *header)
{
    switch (header->e_machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_AARCH64:
        return "aarch64";
    case EM_PPC64:
        return header->e_ident[EI_DATA] == ELFDATA2LSB ? "ppc64le" : "ppc64";
    case EM_386:
        return "x86";
    case EM_ARM:
        return "arm";
    default:
        return "other";
    }
}

static bool holds_data(const GElf_Shdr *section, const char *name)
{
    return section->sh_type == SHT_PROGBITS && !(section->sh_flags & SHF_EXECINSTR) &&
           !(section->sh_flags & SHF_COMPRESSED) && !starts_with(name, ".debug") &&
           !starts_with(name, ".zdebug") && !starts_with(name, ".eh_frame") &&
           !starts_with(name, ".gcc_except_table");
}

static struct mapping place_of(const GElf_Shdr *section)
{
    return (struct mapping){section->sh_addr, section->sh_offset, section->sh_size, false};
}

static bool add_section(struct host_reader *host, const GElf_Shdr *section, const char *name,
                        fatinspect_error **error)
{
    bool for_fatbins = equal(name, ".nv_fatbin") || equal(name, "__nv_relfatbin");
    if ((section->sh_flags & SHF_ALLOC) && !(section->sh_flags & SECTION_IS_LARGE))
        host->layout->linked_size += section->sh_size;
    if (for_fatbins && section->sh_type == SHT_NOBITS)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "a split debug file, whose %s has no contents; inspect the binary that it was "
                    "split from",
                    name);
    if (for_fatbins && (section->sh_flags & SHF_COMPRESSED))
        return FAIL(error, FATINSPECT_UNSUPPORTED, "its section %s is compressed", name);
    if (!for_fatbins && (section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL))
        return true;
    if (section->sh_size && !range_fits(section->sh_offset, section->sh_size, host->source->size))
        return DAMAGED(error, host->source->size, "the file is cut short within section %.64s",
                       name);
    return fatinspect_layout_add_section(host, name, place_of(section), holds_data(section, name),
                                         error);
}

/* Notes what elf_symbols.h needs. Damage there only costs names, so it is no failure. */
static void note_for_symbols(struct layout *layout, Elf *elf, size_t index,
                             const GElf_Shdr *section, const char *name)
{
    bool is_relocatable = equal(name, "__nv_relfatbin");
    if (is_relocatable || equal(name, ".nv_fatbin"))
        layout->fatbin_sections[is_relocatable] =
            (struct numbered_section){index, place_of(section)};
    GElf_Shdr names;
    if ((section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM) &&
        section->sh_entsize == sizeof(Elf64_Sym) &&
        gelf_getshdr(elf_getscn(elf, section->sh_link), &names) && names.sh_type == SHT_STRTAB)
        *(section->sh_type == SHT_SYMTAB ? &layout->symbols : &layout->dynamic_symbols) =
            (struct symbol_section){place_of(section), place_of(&names), section->sh_info};
}

/* libelf would expand a compressed table, and search one without a last NUL for every name. */
static bool load_names(struct elf_handle *handle, size_t names, fatinspect_error **error)
{
    Elf *elf = handle->elf;
    GElf_Shdr table;
    if (!gelf_getshdr(elf_getscn(elf, names), &table))
        return fatinspect_elf_failed("its section table is corrupt", error);
    if (table.sh_flags & SHF_COMPRESSED)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "its section names are compressed");
    if (!fatinspect_elf_provide(handle, table.sh_offset, table.sh_size, error))
        return false;
    return elf_strptr(elf, names, table.sh_size - 1) ||
           fatinspect_elf_failed("its section names are corrupt", error);
}

static bool read_sections(struct host_reader *host, struct elf_handle *handle,
                          const GElf_Ehdr *header, fatinspect_error **error)
{
    Elf *elf = handle->elf;
    size_t count;
    size_t names;
    if (!header->e_shoff)
        return !is_object_format(host->format) ||
               DAMAGED(error, NO_OFFSET, "an object without a section table");
    /* libelf reports no sections, and no error, where the table runs past the end. */
    if (elf_getshdrnum(elf, &count) != 0 || count == 0)
        return DAMAGED(error, host->source->size,
                       "the file is cut short: its section table starts after the end of the file");
    if (elf_getshdrstrndx(elf, &names) != 0)
        return fatinspect_elf_failed("its section names are corrupt", error);

    host->layout->has_sections = names != SHN_UNDEF && count > 1;
    if (host->layout->has_sections && !load_names(handle, names, error))
        return false;
    for (size_t i = 1; host->layout->has_sections && i < count; i++) {
        GElf_Shdr section;
        const char *name = gelf_getshdr(elf_getscn(elf, i), &section)
                               ? elf_strptr(elf, names, section.sh_name)
                               : NULL;
        if (!name)
            return fatinspect_elf_failed("its section table is corrupt", error);
        if (!add_section(host, &section, name, error))
            return false;
        note_for_symbols(host->layout, elf, i, &section, name);
    }
    return true;
}

static bool add_segment(struct host_reader *host, struct mapping place, fatinspect_error **error)
{
    /* Split debug files keep their segments, but not what was in them. */
    if (!range_fits(place.offset, place.size, host->source->size))
        return host->layout->has_sections ||
               DAMAGED(error, host->source->size, "the file is cut short within a segment");
    struct region region = {place.offset, place.size, NULL, FATINSPECT_ROLE_EMBEDDED};
    return PUSH(host->layout->mappings, place, error) &&
           (host->layout->has_sections || PUSH(host->layout->regions, region, error));
}

static bool read_segments(struct host_reader *host, struct elf_handle *handle,
                          const GElf_Ehdr *header, struct mapping *dynamic,
                          fatinspect_error **error)
{
    Elf *elf = handle->elf;
    size_t count = 0;
    if (header->e_phnum && (elf_getphdrnum(elf, &count) != 0 ||
                            (header->e_phnum != PN_XNUM && count != header->e_phnum)))
        return DAMAGED(error, header->e_phoff, "its program headers are cut short");
    if (!fatinspect_elf_provide(handle, header->e_phoff, count * sizeof(Elf64_Phdr), error))
        return false;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, (int)i, &segment))
            return fatinspect_elf_failed("its program headers are corrupt", error);
        struct mapping place = {segment.p_vaddr, segment.p_offset, segment.p_filesz,
                                (segment.p_flags & PF_W) != 0};
        if (segment.p_type == PT_DYNAMIC)
            *dynamic = place;
        else if (segment.p_type == PT_LOAD && place.size && !add_segment(host, place, error))
            return false;
    }
    return host->layout->has_sections || host->layout->mappings.count ||
           DAMAGED(error, NO_OFFSET, "it has neither sections nor segments");
}

/* Some AppImages lack their mark. Their code must not go unseen behind a program that has none. */
static bool check_end(const struct source *source, const GElf_Ehdr *header,
                      fatinspect_error **error)
{
    uint8_t raw[4];
    struct bytes next = {0};
    uint64_t end = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    return (end >= source->size ||
            fatinspect_source_peek(source, end, source->size, raw, sizeof raw, &next, error)) &&
           (!HAS_LITERAL(next, 0, "hsqs") ||
            FAIL(error, FATINSPECT_UNSUPPORTED,
                 "a program that is followed by a SquashFS, at offset %" PRIu64
                 "; unpack that with `unsquashfs -offset`",
                 end));
}

static bool read_elf(struct host_reader *host, struct elf_handle *handle, fatinspect_error **error)
{
    Elf *elf = handle->elf;
    GElf_Ehdr header;
    errno = 0;
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        return DAMAGED(error, 0, "its ELF header is cut short or corrupt");
    host->format = header.e_type == ET_REL ? FATINSPECT_FORMAT_ELF_OBJECT : FATINSPECT_FORMAT_ELF;
    host->machine = machine_name(&header);
    host->layout->other_code = header.e_machine == EM_AMDGPU ? "AMD" : NULL;
    bool is_64_bit =
        header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB;

    struct mapping dynamic = {0};
    if (!read_sections(host, handle, &header, error) || !check_end(host->source, &header, error) ||
        !read_segments(host, handle, &header, &dynamic, error))
        return false;
    fatinspect_layout_sort(host->layout);
    return !is_64_bit || (fatinspect_records_find(host, error) &&
                          fatinspect_elf_dynamic_read(host, handle, dynamic, error) &&
                          (!host->layout->has_relocatable_section ||
                           fatinspect_elf_find_missing_link(host->source, host->layout, error)));
}

bool fatinspect_elf_read(struct host_reader *host, fatinspect_error **error)
{
    struct elf_handle handle;
    bool ok = fatinspect_elf_begin(&handle, host->source, error) && read_elf(host, &handle, error);
    fatinspect_elf_end(&handle);
    return ok;
}
