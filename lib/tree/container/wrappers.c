/* Files that wrap a SquashFS: an AppImage, and Apptainer's SIF, which has a table of objects. */
#include "tree/container/container.h"

#include <elf.h>

enum {
    HEADER_SIZE = 128,
    AT_VERSION = 42,
    AT_OBJECT_COUNT = 88,
    AT_TABLE_OFFSET = 96,
    MOST_OBJECTS = 4096, /* a table has room for 48 unless it was asked for more */

    /* An entry of the table. */
    ENTRY_SIZE = 585,
    AT_IS_USED = 4,
    AT_OFFSET = 17,
    AT_SIZE = 25,
    AT_FILE_SYSTEM = 201,
    AT_ROLE = 205,

    OBJECT_PARTITION = 0x4004,
    OBJECT_OCI_INDEX = 0x400a,
    FILE_SYSTEM_SQUASHFS = 1,
    FILE_SYSTEM_ENCRYPTED = 5,
    ROLE_MAIN = 2,
    ROLE_OVERLAY = 4
};

struct partitions {
    struct source main;
    size_t main_count, other_count;
};

static bool read_entry(const struct source *sif, struct bytes entry, struct partitions *found,
                       fatinspect_error **error)
{
    uint32_t role = u32_at(entry, AT_ROLE);
    uint32_t file_system = u32_at(entry, AT_FILE_SYSTEM);
    if (u32_at(entry, 0) == OBJECT_OCI_INDEX)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "an OCI-SIF is not read; inspect the OCI image that it was made from");
    if (u32_at(entry, 0) != OBJECT_PARTITION)
        return true;
    if (role == ROLE_OVERLAY)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "it has an overlay, which can replace any file and is not read; `apptainer "
                    "sif del` on a copy removes it");
    found->other_count += role != ROLE_MAIN;
    if (role != ROLE_MAIN)
        return true;
    if (file_system != FILE_SYSTEM_SQUASHFS)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "its file system is %s",
                    file_system == FILE_SYSTEM_ENCRYPTED ? "encrypted" : "no SquashFS");
    if (!range_fits(u64_at(entry, AT_OFFSET), u64_at(entry, AT_SIZE), sif->size))
        return DAMAGED(error, sif->size, "the file is cut short");
    found->main = source_part(sif, u64_at(entry, AT_OFFSET), u64_at(entry, AT_SIZE));
    found->main_count++;
    return true;
}

static bool read_sif(struct container *container, const struct source *sif,
                     fatinspect_error **error)
{
    uint8_t raw[ENTRY_SIZE];
    struct bytes view = {raw, sizeof raw};
    struct partitions found = {.main_count = 0};
    if (!fatinspect_source_read(sif, 0, raw, HEADER_SIZE, error))
        return false;
    uint64_t count = u64_at(view, AT_OBJECT_COUNT);
    uint64_t table = u64_at(view, AT_TABLE_OFFSET);
    if (!HAS_LITERAL(view, AT_VERSION, "01"))
        return FAIL(error, FATINSPECT_UNSUPPORTED, "only version 01 of SIF is read");
    if (count > MOST_OBJECTS || !range_fits(table, count * ENTRY_SIZE, sif->size))
        return DAMAGED(error, AT_OBJECT_COUNT, "its table of objects does not fit in it");
    for (uint64_t i = 0; i < count; i++)
        if (!fatinspect_source_read(sif, table + i * ENTRY_SIZE, raw, ENTRY_SIZE, error) ||
            (u8_at(view, AT_IS_USED) && !read_entry(sif, view, &found, error)))
            return false;
    if (found.main_count != 1)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "it has %zu root file systems, and not one",
                    found.main_count);
    bool ok = fatinspect_container_read_squashfs(container, &found.main, error);
    container->kind = CONTAINER_SIF;
    return ok &&
           (!found.other_count ||
            note_skipped(container, "its other partitions; `apptainer sif dump` saves one", error));
}

/* The file system starts where the program ends, which is after its section table. */
static bool read_appimage(struct container *container, const struct source *source,
                          fatinspect_error **error)
{
    uint8_t raw[sizeof(Elf64_Ehdr)];
    struct bytes header = {raw, sizeof raw};
    if (!fatinspect_source_read(source, 0, raw, sizeof raw, error))
        return false;
    if (raw[EI_CLASS] != ELFCLASS64)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "a 32-bit AppImage is not supported; unpack it");
    uint64_t table = u64_at(header, offsetof(Elf64_Ehdr, e_shoff));
    uint64_t size = u16_at(header, offsetof(Elf64_Ehdr, e_shnum)) * sizeof(Elf64_Shdr);
    if (!range_fits(table, size + 1, source->size))
        return DAMAGED(error, source->size, "the AppImage is cut short before its file system");
    struct source files = source_part(source, table + size, source->size - table - size);
    return fatinspect_container_read_squashfs(container, &files, error);
}

bool fatinspect_container_read_file_system(struct container *container, const struct source *source,
                                           enum content content, fatinspect_error **error)
{
    return (content == CONTENT_SIF ? read_sif
            : content == CONTENT_APPIMAGE
                ? read_appimage
                : fatinspect_container_read_squashfs)(container, source, error);
}
