#include "gpu_code.h"

#include "elf_writer.h"

#include <limits.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    OPCODE_STORE = 0x986,
    OPCODE_EXIT = 0x94d,
    IS_KERNEL = 0x10
};

/* The next name in a list, or NULL. */
static const char *next_kernel(char **list, bool *is_empty)
{
    const char *name = strsep(list, ",");
    *is_empty = name && *name == '-';
    return name && *name ? name + *is_empty : NULL;
}

struct blob cubin_of(unsigned arch, const char *kernels, unsigned toolkit, bool relocatable)
{
    struct elf_writer writer = start_elf((Elf64_Ehdr){
        .e_ident = {[EI_OSABI] = 0x33, [EI_ABIVERSION] = 7},
        .e_type = relocatable ? ET_REL : ET_EXEC,
        .e_machine = 190,
        .e_version = toolkit,
        .e_flags = arch << 16 | 0x500 | arch,
    });
    struct blob symbols = blob_of(NULL, sizeof(Elf64_Sym));
    struct blob indexes = blob_of(NULL, 4);
    struct blob strings = blob_of(NULL, 1);
    struct blob store = patched(blob_of(NULL, 32), 0, OPCODE_STORE, 2);
    struct blob exit_only = patched(blob_of(NULL, 16), 0, OPCODE_EXIT, 2);
    char *list = kept_text("%s", kernels);
    bool is_empty;
    for (const char *name; (name = next_kernel(&list, &is_empty));) {
        uint32_t index = next_section(&writer);
        Elf64_Sym symbol = {(uint32_t)add_string(&strings, name),
                            ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), IS_KERNEL,
                            (uint16_t)(index < SHN_LORESERVE ? index : SHN_XINDEX)};
        add_bytes(&symbols, &symbol, sizeof symbol);
        add_integer(&indexes, index < SHN_LORESERVE ? 0 : index, 4);
        add_section(&writer, ".text.kernel", (Elf64_Shdr){.sh_type = SHT_PROGBITS},
                    is_empty ? exit_only : store);
    }
    uint32_t table = next_section(&writer);
    add_section(&writer, ".symtab", (Elf64_Shdr){.sh_type = SHT_SYMTAB, .sh_link = table + 1},
                symbols);
    add_section(&writer, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB}, strings);
    if (table >= SHN_LORESERVE)
        add_section(&writer, ".symtab_shndx",
                    (Elf64_Shdr){.sh_type = SHT_SYMTAB_SHNDX, .sh_link = table}, indexes);
    return finish_elf(&writer);
}

struct blob ptx_of(const char *target, const char *kernels, const char *version)
{
    struct blob text =
        text_blob(kept_text(".version %s\n.target %s\n.address_size 64\n", version, target));
    char *list = kept_text("%s", kernels);
    bool is_empty;
    for (const char *name; (name = next_kernel(&list, &is_empty));) {
        add_text(&text, ".visible .entry ");
        add_text(&text, name);
        add_text(&text, is_empty ? "()\n{\nret;\n}\n" : "()\n{\nst.global.u32 [%rd1], 1;\n}\n");
    }
    return blob_of(text.data, text.size);
}

static struct blob compressed(struct blob plain, uint64_t flags)
{
    if (!(flags & (WITH_LZ4 | WITH_ZSTD)))
        return plain;
    struct blob packed = blob_of(NULL, ZSTD_compressBound(plain.size) + 64);
    packed.size = flags & WITH_LZ4
                      ? (size_t)LZ4_compress_default((char *)plain.data, (char *)packed.data,
                                                     (int)plain.size, (int)packed.size)
                      : ZSTD_compress(packed.data, packed.size, plain.data, plain.size, 1);
    REQUIRE(packed.size && !ZSTD_isError(packed.size));
    return packed;
}

/* Appends a string to a header, and puts its offset and length at `pair`. */
static void add_header_string(struct blob *header, size_t pair, const char *text)
{
    size_t at = add_string(header, text);
    set_integer(*header, pair, at, 4);
    set_integer(*header, pair + 4, strlen(text), 4);
    pad_to(header, 8);
}

static void add_entry(struct blob *fatbin, const struct entry *entry)
{
    struct blob header = blob_of(NULL, 64);
    if (entry->identifier)
        add_header_string(&header, 0x20, entry->identifier);
    if (entry->options) {
        size_t descriptor = add_bytes(&header, NULL, 16);
        set_integer(header, 0x14, descriptor, 4);
        add_header_string(&header, descriptor, entry->options);
    }
    struct blob stored = compressed(entry->payload, entry->flags);
    bool is_packed = stored.data != entry->payload.data;
    set_integer(header, 0x00, entry->kind | 0x0101U << 16, 4);
    set_integer(header, 0x04, header.size, 4);
    set_integer(header, 0x08, (stored.size + 7) / 8 * 8, 8);
    set_integer(header, 0x10, is_packed ? stored.size : 0, 4);
    set_integer(header, 0x18, entry->minor | entry->major << 16, 4);
    set_integer(header, 0x1c, entry->arch, 4);
    set_integer(header, 0x28, entry->flags | 0x11, 8);
    set_integer(header, 0x38, is_packed ? entry->payload.size : 0, 8);
    add_blob(fatbin, header);
    add_blob(fatbin, stored);
    pad_to(fatbin, 8);
}

struct blob fatbin_of(const struct entry *entries, size_t count)
{
    struct blob body = {0};
    for (size_t i = 0; i < count; i++)
        add_entry(&body, &entries[i]);
    struct blob header = blob_of("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
    add_integer(&header, body.size, 8);
    return joined(header, body);
}

static void fill_payload(struct entry *entry, const char *number, const char *kernels,
                         const char *version, bool relocatable, struct blob more_ptx)
{
    char *dot;
    unsigned major = (unsigned)strtoul(version ? version : "0.0", &dot, 10);
    unsigned minor = (unsigned)strtoul(dot + 1, NULL, 10);
    if (entry->kind == KIND_CUBIN) {
        entry->major = 1;
        entry->minor = 7;
        entry->payload = cubin_of(entry->arch, kernels, major * 10 + minor, relocatable);
    } else if (entry->kind == KIND_PTX) {
        entry->major = version ? major : 5;
        entry->minor = minor;
        entry->payload = ptx_of(kept_text("sm_%s", number), kernels, version ? version : "5.0");
        add_blob(&entry->payload, more_ptx);
        add_string(&entry->payload, "");
    } else {
        entry->flags |= entry->kind == KIND_LTO ? OBFUSCATED : 0;
        entry->payload = text_blob("opaque payload");
    }
}

static struct entry entry_of(char *word)
{
    static const struct {
        const char *prefix;
        unsigned kind;
    } kinds[] = {{"sm", KIND_CUBIN},
                 {"compute", KIND_PTX},
                 {"lto", KIND_LTO},
                 {"tile", KIND_TILE},
                 {"unknown", 0x4000}};
    struct entry entry = {0};
    const char *prefix = strsep(&word, "_");
    for (size_t i = 0; i < LENGTH(kinds); i++)
        entry.kind |= strcmp(prefix, kinds[i].prefix) == 0 ? kinds[i].kind : 0;
    const char *number = strsep(&word, ":");
    REQUIRE(entry.kind && number);
    entry.arch = (unsigned)strtoul(number, NULL, 10);
    entry.flags = (strchr(number, 'a') ? SUFFIX_A : 0) | (strchr(number, 'f') ? SUFFIX_F : 0);

    const char *kernels = "probe";
    const char *version = NULL;
    bool relocatable = false;
    struct blob more_ptx = {0};
    for (const char *option; (option = strsep(&word, ":"));) {
        kernels = *option == 'k' ? option + 2 : kernels;
        version = *option == 'v' ? option + 1 : version;
        if (*option == 'f')
            add_text(&more_ptx, kept_text(".visible .func %s()\n{\nret;\n}\n", option + 2));
        if (*option == 'c')
            add_text(&more_ptx,
                     kept_text(".extern .func %s();\n.visible .entry caller()\n{\ncall %s;\n}\n",
                               option + 2, option + 2));
        if (*option == 'm')
            add_text(&more_ptx, ".global .attribute(.managed) .u32 variable;\n");
        relocatable |= strcmp(option, "rdc") == 0;
        entry.flags |= strcmp(option, "lz4") == 0 ? WITH_LZ4 : 0;
        entry.flags |= strcmp(option, "zstd") == 0 ? WITH_ZSTD : 0;
    }
    fill_payload(&entry, number, kernels, version, relocatable, more_ptx);
    return entry;
}

struct blob fatbins(const char *description)
{
    struct blob all = {0};
    char *rest = kept_text("%s", description);
    for (char *one; (one = strsep(&rest, "|"));) {
        struct blob entries = {0};
        for (char *word; (word = strsep(&one, " "));) {
            if (!*word)
                continue;
            struct entry entry = entry_of(word);
            add_bytes(&entries, &entry, sizeof entry);
        }
        add_blob(&all, fatbin_of((void *)entries.data, entries.size / sizeof(struct entry)));
    }
    return blob_of(all.data, all.size);
}

int stand_in_ptxas(const char *const *command, const char *folder, char *output, size_t size,
                   void *cubin)
{
    const struct blob *made = cubin;
    char path[PATH_MAX];
    if (strcmp(command[1], "--version") == 0)
        return snprintf(output, size, "ptxas\nCuda compilation tools, release 12.4, V12.4.1") < 0;
    while (strcmp(*command++, "-o") != 0)
        continue;
    snprintf(path, sizeof path, "%s/%s", folder, *command);
    FILE *file = fopen(path, "wb");
    bool is_written = file && fwrite(made->data, 1, made->size, file) == made->size;
    return !file || fclose(file) != 0 || !is_written;
}
