#include "rewrite/zip_writer.h"

#include "tree/archive/zip_format.h"

#include <stdlib.h>

enum {
    SIZES_FOLLOW_DATA = 1 << 3, /* a flag */
    PLAIN_VERSION = 20,
    ZIP64_VERSION = 45,
    SHARED_FIELDS_SIZE = 24 /* from the version to the size of the name, in both kinds of header */
};

/* An entry of the directory, as it is changed. */
struct listing_entry {
    uint8_t header[ENTRY_SIZE];
    struct bytes name, extra, comment;
    uint8_t wide[4 + 3 * sizeof(uint64_t)]; /* its new zip64 record */
    size_t wide_size;
};

static void add_number(struct patchwork *work, uint64_t value, size_t width)
{
    uint8_t bytes[sizeof value];
    put_integer(bytes, value, width);
    fatinspect_patchwork_add_bytes(work, bytes, width);
}

static bool read_entry(const struct source *zip, const struct zip_entry *old, struct buffer *buffer,
                       struct listing_entry *entry, fatinspect_error **error)
{
    struct bytes header = {entry->header, ENTRY_SIZE};
    if (!fatinspect_source_read(zip, old->listed_at, entry->header, ENTRY_SIZE, error))
        return false;
    size_t name_size = u16_at(header, AT_NAME_SIZE);
    size_t extra_size = u16_at(header, AT_EXTRA_SIZE);
    return fatinspect_source_load(zip, old->listed_at + ENTRY_SIZE,
                                  name_size + extra_size + u16_at(header, AT_COMMENT_SIZE), buffer,
                                  &entry->comment, error) &&
           bytes_take(&entry->comment, name_size, &entry->name) &&
           bytes_take(&entry->comment, extra_size, &entry->extra);
}

/* Fields that are too large go to the zip64 record, and must be set in its order. */
static void set_field(struct listing_entry *entry, size_t at, uint64_t value, bool is_wide)
{
    put_integer(entry->header + at, is_wide ? UINT32_MAX : value, 4);
    if (!is_wide)
        return;
    entry->wide_size = MAX(entry->wide_size, 4U) + sizeof value;
    put_integer(entry->wide, ZIP64_RECORD, 2);
    put_integer(entry->wide + 2, entry->wide_size - 4, 2);
    put_integer(entry->wide + entry->wide_size - sizeof value, value, sizeof value);
    entry->header[AT_VERSION_NEEDED] =
        MAX(entry->header[AT_VERSION_NEEDED], (uint8_t)ZIP64_VERSION);
}

static void set_sizes(struct listing_entry *entry, uint64_t size, uint64_t stored_size)
{
    bool are_wide = MAX(size, stored_size) >= UINT32_MAX;
    set_field(entry, AT_SIZE, size, are_wide);
    set_field(entry, AT_STORED_SIZE, stored_size, are_wide);
}

static void add_new_member(struct listing_entry *entry, const struct new_member *member,
                           struct patchwork *result)
{
    entry->header[AT_FLAGS] &= (uint8_t)~SIZES_FOLLOW_DATA;
    put_integer(entry->header + AT_VERSION_NEEDED, PLAIN_VERSION, 2);
    put_integer(entry->header + AT_METHOD, member->method, 2);
    put_integer(entry->header + AT_CRC, member->crc, 4);
    set_sizes(entry, member->size, member->stored.size);
    fatinspect_patchwork_add_bytes(result, LOCAL_MAGIC, strlen(LOCAL_MAGIC));
    fatinspect_patchwork_add_bytes(result, entry->header + AT_VERSION_NEEDED, SHARED_FIELDS_SIZE);
    add_number(result, entry->wide_size, 2);
    fatinspect_patchwork_add_bytes(result, entry->name.data, entry->name.size);
    fatinspect_patchwork_add_bytes(result, entry->wide, entry->wide_size);
    patchwork_add_all(result, &member->stored);
}

static void add_to_directory(struct listing_entry *entry, struct patchwork *directory)
{
    struct patchwork extra = {directory->arena};
    fatinspect_patchwork_add_bytes(&extra, entry->wide, entry->wide_size);
    for (struct bytes record; bytes_take(&entry->extra, 4U + u16_at(entry->extra, 2), &record);)
        if (u16_at(record, 0) != ZIP64_RECORD && extra.size + record.size <= UINT16_MAX)
            fatinspect_patchwork_add_bytes(&extra, record.data, record.size);
    put_integer(entry->header + AT_EXTRA_SIZE, extra.size, 2);
    fatinspect_patchwork_add_bytes(directory, entry->header, ENTRY_SIZE);
    fatinspect_patchwork_add_bytes(directory, entry->name.data, entry->name.size);
    patchwork_add_all(directory, &extra);
    fatinspect_patchwork_add_bytes(directory, entry->comment.data, entry->comment.size);
    fatinspect_patchwork_release(&extra);
}

static void add_end(struct patchwork *result, uint64_t count, uint64_t offset)
{
    uint64_t end = result->size;
    if (count >= UINT16_MAX || end >= UINT32_MAX) {
        fatinspect_patchwork_add_bytes(result, END64_MAGIC, strlen(END64_MAGIC));
        add_number(result, END64_SIZE - 12, 8); /* what follows this field */
        add_number(result, ZIP64_VERSION, 2);
        add_number(result, ZIP64_VERSION, 2);
        add_number(result, 0, 8); /* the numbers of two disks */
        add_number(result, count, 8);
        add_number(result, count, 8);
        add_number(result, end - offset, 8);
        add_number(result, offset, 8);
        fatinspect_patchwork_add_bytes(result, LOCATOR_MAGIC, strlen(LOCATOR_MAGIC));
        add_number(result, 0, 4);
        add_number(result, end, 8);
        add_number(result, 1, 4); /* how many disks there are */
    }
    fatinspect_patchwork_add_bytes(result, END_MAGIC, strlen(END_MAGIC));
    add_number(result, 0, 4);
    add_number(result, MIN(count, (uint64_t)UINT16_MAX), 2);
    add_number(result, MIN(count, (uint64_t)UINT16_MAX), 2);
    add_number(result, MIN(end - offset, (uint64_t)UINT32_MAX), 4);
    add_number(result, MIN(offset, (uint64_t)UINT32_MAX), 4);
    add_number(result, 0, 2); /* the length of a comment */
}

bool fatinspect_zip_write(const struct source *zip, const struct zip_directory *directory,
                          const struct new_member *members, struct patchwork *result,
                          fatinspect_error **error)
{
    struct patchwork listing = {result->arena};
    struct buffer buffer = {0};
    size_t count = directory->entries.count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct zip_entry *old = &directory->entries.items[i];
        uint64_t end = i + 1 < count ? old[1].offset : directory->offset;
        uint64_t offset = result->size;
        struct listing_entry entry = {0};
        struct source data;
        ok = read_entry(zip, old, &buffer, &entry, error) &&
             fatinspect_zip_entry_data(zip, old, &data, error) &&
             (data.base - zip->base + data.size <= end || REFUSE(error, "its members overlap"));
        if (!ok)
            break;
        if (members[i].size) {
            add_new_member(&entry, &members[i], result);
        } else {
            set_sizes(&entry, old->size, old->stored_size);
            fatinspect_patchwork_add(result, zip, old->offset, end - old->offset);
        }
        set_field(&entry, AT_OFFSET, offset, offset >= UINT32_MAX);
        add_to_directory(&entry, &listing);
    }
    uint64_t offset = result->size;
    patchwork_add_all(result, &listing);
    add_end(result, count, offset);
    fatinspect_patchwork_release(&listing);
    free(buffer.data);
    return ok && patchwork_is_whole(result, error);
}
