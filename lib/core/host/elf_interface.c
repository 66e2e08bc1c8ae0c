#include "core/host/elf_interface.h"

#include "core/base/text.h"
#include "core/host/elf_handle.h"

#include <stdlib.h>

enum {
    LARGEST_TABLE = 256 << 20,
    MOST_VERSIONS = 0x8000, /* the top bit of a symbol's version number only hides it */
    LONGEST_NAME = 16384
};

struct interface_reader {
    struct elf_handle handle;
    struct interface *interface;
    Elf_Data *symbols, *symbol_versions, *needs, *definitions;
    const char *strings;
    size_t strings_size;
    const char **library_of_version; /* by its number */
    fatinspect_error **error;
};

static bool load_section(struct interface_reader *reader, Elf_Scn *section, Elf_Data **data)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return fatinspect_elf_failed("its section table is corrupt", reader->error);
    if (header.sh_type == SHT_NOBITS ||
        !range_fits(header.sh_offset, header.sh_size, reader->handle.source->size))
        return DAMAGED(reader->error, NO_OFFSET, "its dynamic symbols are outside the file");
    if (header.sh_size > LARGEST_TABLE)
        return FAIL(reader->error, FATINSPECT_UNSUPPORTED,
                    "a table of its dynamic symbols is over 256 MiB");
    return fatinspect_elf_provide(&reader->handle, header.sh_offset, header.sh_size,
                                  reader->error) &&
           ((*data = elf_getdata(section, NULL)) ||
            fatinspect_elf_failed("its dynamic symbols are corrupt", reader->error));
}

static bool load_strings(struct interface_reader *reader, size_t index)
{
    Elf_Data *data = NULL;
    if (!load_section(reader, elf_getscn(reader->handle.elf, index), &data) || !data)
        return false;
    reader->strings_size = data->d_buf ? data->d_size : 0;
    reader->strings =
        fatinspect_arena_string(&reader->interface->names, data->d_buf ? data->d_buf : "",
                                reader->strings_size, reader->error);
    return reader->strings != NULL;
}

static bool load_tables(struct interface_reader *reader)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->handle.elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return fatinspect_elf_failed("its section table is corrupt", reader->error);
        Elf_Data **table = header.sh_type == SHT_DYNSYM        ? &reader->symbols
                           : header.sh_type == SHT_GNU_versym  ? &reader->symbol_versions
                           : header.sh_type == SHT_GNU_verneed ? &reader->needs
                           : header.sh_type == SHT_GNU_verdef  ? &reader->definitions
                                                               : NULL;
        if (table && !*table &&
            !(load_section(reader, section, table) &&
              (table != &reader->symbols || load_strings(reader, header.sh_link))))
            return false;
    }
    return true;
}

/* Empty for a name outside the table, or one so long that comparing names could take hours. */
static const char *name_at(const struct interface_reader *reader, uint64_t offset)
{
    const char *name = offset < reader->strings_size ? reader->strings + offset : "";
    return strnlen(name, LONGEST_NAME) < LONGEST_NAME ? name : "";
}

/* The entries of the version tables are chained by offsets. A step of 0 ends a chain. */
static int next_in_chain(int offset, uint32_t step)
{
    return step && step < LARGEST_TABLE ? offset + (int)step : -1;
}

static bool read_needed_versions(struct interface_reader *reader)
{
    size_t budget = MOST_VERSIONS;
    GElf_Verneed need;
    GElf_Vernaux version;
    for (int at = 0; at >= 0 && gelf_getverneed(reader->needs, at, &need);
         at = next_in_chain(at, need.vn_next)) {
        for (int item = next_in_chain(at, need.vn_aux);
             item >= 0 && gelf_getvernaux(reader->needs, item, &version);
             item = next_in_chain(item, version.vna_next)) {
            struct needed_version needed = {name_at(reader, version.vna_name),
                                            name_at(reader, need.vn_file)};
            if (!budget--)
                return DAMAGED(reader->error, NO_OFFSET, "it needs more versions than ELF allows");
            reader->library_of_version[version.vna_other % MOST_VERSIONS] = needed.library;
            if (!(version.vna_flags & VER_FLG_WEAK) &&
                !PUSH(reader->interface->needed_versions, needed, reader->error))
                return false;
        }
    }
    return true;
}

static bool read_defined_versions(struct interface_reader *reader)
{
    GElf_Verdef definition;
    GElf_Verdaux name;
    for (int at = 0; at >= 0 && reader->interface->versions.count < MOST_VERSIONS &&
                     gelf_getverdef(reader->definitions, at, &definition);
         at = next_in_chain(at, definition.vd_next)) {
        int name_offset = next_in_chain(at, definition.vd_aux);
        if (name_offset >= 0 && gelf_getverdaux(reader->definitions, name_offset, &name) &&
            !PUSH(reader->interface->versions, name_at(reader, name.vda_name), reader->error))
            return false;
    }
    return true;
}

static bool read_symbols(struct interface_reader *reader)
{
    struct interface *interface = reader->interface;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(reader->symbols, i, &symbol); i++) {
        GElf_Versym version = 0;
        gelf_getversym(reader->symbol_versions, i, &version);
        struct import import = {name_at(reader, symbol.st_name),
                                reader->library_of_version[version % MOST_VERSIONS]};
        unsigned binding = GELF_ST_BIND(symbol.st_info);
        if (!*import.name || binding == STB_LOCAL)
            continue;
        if (symbol.st_shndx != SHN_UNDEF
                ? !PUSH(interface->exports, import.name, reader->error)
                : binding != STB_WEAK && !PUSH(interface->imports, import, reader->error))
            return false;
    }
    return true;
}

static bool read_tables(struct interface_reader *reader)
{
    reader->library_of_version =
        (const char **)allocated(calloc(MOST_VERSIONS, sizeof(char *)), reader->error);
    bool ok = reader->library_of_version && read_needed_versions(reader) &&
              read_defined_versions(reader) && read_symbols(reader);
    free((void *)reader->library_of_version);
    SORT(reader->interface->exports, fatinspect_compare_strings);
    SORT(reader->interface->versions, fatinspect_compare_strings);
    return ok;
}

bool fatinspect_interface_read(const struct source *source, struct interface *interface,
                               fatinspect_error **error)
{
    struct interface_reader reader = {.interface = interface, .error = error};
    *interface = (struct interface){0};
    bool ok = fatinspect_elf_begin(&reader.handle, source, error) && load_tables(&reader) &&
              (!reader.symbols || read_tables(&reader));
    interface->is_known = ok && reader.symbols;
    fatinspect_elf_end(&reader.handle);
    return ok;
}

struct source fatinspect_elf_constants(const struct source *source)
{
    struct source part = *source;
    struct elf_handle handle;
    size_t names;
    GElf_Shdr header;
    bool has_names =
        fatinspect_elf_begin(&handle, source, NULL) && elf_getshdrstrndx(handle.elf, &names) == 0 &&
        gelf_getshdr(elf_getscn(handle.elf, names), &header) && header.sh_size <= LARGEST_TABLE &&
        fatinspect_elf_provide(&handle, header.sh_offset, header.sh_size, NULL);
    for (Elf_Scn *section = NULL; has_names && (section = elf_nextscn(handle.elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(handle.elf, names, header.sh_name) : NULL;
        if (name && equal(name, ".rodata") &&
            range_fits(header.sh_offset, header.sh_size, source->size))
            part = source_part(source, header.sh_offset, header.sh_size);
    }
    fatinspect_elf_end(&handle);
    return part;
}

void fatinspect_interface_release(struct interface *interface)
{
    free(interface->imports.items);
    free(interface->needed_versions.items);
    free((void *)interface->exports.items);
    free((void *)interface->versions.items);
    fatinspect_arena_release(&interface->names);
    *interface = (struct interface){0};
}

bool fatinspect_interface_imports(const struct interface *interface, const char *symbol)
{
    FOR_EACH (import, interface->imports)
        if (equal(import->name, symbol))
            return true;
    return false;
}

static bool is_among(const char *name, const char **sorted, size_t count)
{
    return count && bsearch((void *)&name, (void *)sorted, count, sizeof *sorted,
                            fatinspect_compare_strings);
}

bool fatinspect_interface_exports(const struct interface *interface, const char *symbol)
{
    return is_among(symbol, interface->exports.items, interface->exports.count);
}

bool fatinspect_interface_has_version(const struct interface *interface, const char *version)
{
    return !interface->versions.count ||
           is_among(version, interface->versions.items, interface->versions.count);
}
