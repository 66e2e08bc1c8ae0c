/* libarchive is not used here, because it cannot read several members in parallel. */
#include "tree/archive/zip_directory.h"

#include "core/base/text.h"
#include "tree/archive/zip_format.h"

#include <stdlib.h>

enum {
    NAME_BYTES_PER_ENTRY = 512 /* names are kept, so a member with a long one counts as several */
};

/* What the records at the end of the file say of the directory. */
struct place {
    uint64_t offset, size, count;
    uint64_t end;    /* where those records start */
    uint64_t prefix; /* bytes before the zip, which its offsets leave out */
    bool spans_files;
};

static bool corrupt(fatinspect_error **error)
{
    return DAMAGED(error, NO_OFFSET, "the package is cut short, or its directory is corrupt");
}

/* `locator` is the bytes before the end record, which point to a wider one if there is any. */
static bool widen(const struct source *zip, struct bytes locator, struct place *place,
                  fatinspect_error **error)
{
    uint8_t raw[END64_SIZE];
    struct bytes record;
    if (!HAS_LITERAL(locator, 0, LOCATOR_MAGIC))
        return true;
    /* It nearly always lies just before, where it is found even after a prefix. */
    uint64_t at = place->end - MIN(place->end, (uint64_t)LOCATOR_SIZE + END64_SIZE);
    if (!fatinspect_source_peek(zip, at, place->end, raw, sizeof raw, &record, error))
        return false;
    at = HAS_LITERAL(record, 0, END64_MAGIC) ? at : u64_at(locator, 8);
    if (!fatinspect_source_peek(zip, at, place->end, raw, sizeof raw, &record, error))
        return false;
    *place = (struct place){u64_at(record, 48), u64_at(record, 40), u64_at(record, 32), at,
                            .spans_files = u32_at(record, 16) != 0};
    return (record.size == sizeof raw && HAS_LITERAL(record, 0, END64_MAGIC)) || corrupt(error);
}

/* Sets `*at` to the last end record that fits. */
static bool find_end_record(struct bytes tail, size_t *at)
{
    *at = tail.size ? tail.size - 1 : 0;
    for (const uint8_t *found; *at && (found = memrchr(tail.data, END_MAGIC[2], *at + 1));) {
        size_t third = (size_t)(found - tail.data);
        *at = third < 2 ? 0 : third - 2;
        if (third >= 2 && HAS_LITERAL(tail, *at, END_MAGIC) &&
            range_fits(*at, (uint64_t)END_SIZE + u16_at(tail, *at + 20), tail.size))
            return true;
        *at = third ? third - 1 : 0;
    }
    return false;
}

bool fatinspect_ends_as_zip(struct bytes tail)
{
    enum {
        LONGEST_USUAL_ENTRY = 1024
    };
    size_t at;
    if (!find_end_record(tail, &at))
        return false;
    uint16_t count = u16_at(tail, at + 10);
    uint32_t directory_size = u32_at(tail, at + 12);
    bool is_at_end = at + END_SIZE + u16_at(tail, at + 20) == tail.size;
    /* unzip lets other bytes follow, such as a signature. Then its directory must be in place. */
    bool follows_directory =
        directory_size > at || HAS_LITERAL(tail, at - directory_size, ENTRY_MAGIC);
    return (is_at_end || follows_directory) && !u32_at(tail, at + 4) && count &&
           count == u16_at(tail, at + 8) && directory_size / ENTRY_SIZE >= count &&
           (is_at_end || directory_size / count < LONGEST_USUAL_ENTRY);
}

static bool load_tail(const struct source *source, struct buffer *buffer, struct bytes *tail,
                      fatinspect_error **error)
{
    uint64_t size = MIN(source->size, (uint64_t)ZIP_TAIL_SIZE);
    return fatinspect_source_load(source, source->size - size, size, buffer, tail, error);
}

bool fatinspect_source_ends_as_zip(const struct source *source, bool *does,
                                   fatinspect_error **error)
{
    struct buffer buffer = {0};
    struct bytes tail;
    bool ok = load_tail(source, &buffer, &tail, error);
    *does = ok && fatinspect_ends_as_zip(tail);
    free(buffer.data);
    return ok;
}

/* In a file that starts as a zip, a gap means that this is the end of another, such as a member of
 * one that was cut. */
static bool find_prefix(const struct source *zip, struct place *place, fatinspect_error **error)
{
    uint8_t raw[4];
    struct bytes start;
    if (!range_fits(place->offset, place->size, place->end))
        return corrupt(error);
    place->prefix = place->end - place->size - place->offset;
    place->offset += place->prefix;
    return fatinspect_source_peek(zip, 0, zip->size, raw, sizeof raw, &start, error) &&
           (!place->prefix || !HAS_LITERAL(start, 0, "PK") || corrupt(error));
}

static bool find_directory(const struct source *zip, struct buffer *buffer, struct place *place,
                           fatinspect_error **error)
{
    struct bytes tail;
    if (!load_tail(zip, buffer, &tail, error))
        return false;
    size_t at;
    if (!find_end_record(tail, &at))
        return corrupt(error);
    *place = (struct place){u32_at(tail, at + 16), u32_at(tail, at + 12), u16_at(tail, at + 10),
                            zip->size - tail.size + at, .spans_files = u16_at(tail, at + 4) != 0};
    struct bytes locator = {0};
    if (at >= LOCATOR_SIZE)
        bytes_slice(tail, at - LOCATOR_SIZE, LOCATOR_SIZE, &locator);
    if (!widen(zip, locator, place, error))
        return false;
    if (place->spans_files)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "it is one part of a zip that spans several files");
    return find_prefix(zip, place, error);
}

/* A field of all ones has its true value in an extra record, where they stand in this order. */
static bool read_wide_fields(struct bytes extra, struct zip_entry *entry)
{
    struct bytes wide = {0};
    for (struct bytes record; !wide.data && bytes_take(&extra, 4U + u16_at(extra, 2), &record);)
        if (u16_at(record, 0) == ZIP64_RECORD)
            bytes_slice(record, 4, record.size - 4, &wide);
    uint64_t *fields[] = {&entry->size, &entry->stored_size, &entry->offset};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct bytes value;
        if (*fields[i] != UINT32_MAX)
            continue;
        if (!bytes_take(&wide, sizeof(uint64_t), &value))
            return false;
        *fields[i] = u64_at(value, 0);
    }
    return true;
}

static bool add_entry(uint64_t listed_at, struct bytes header, struct bytes name,
                      struct bytes extra, struct zip_directory *directory, fatinspect_error **error)
{
    char *copy = fatinspect_arena_string(&directory->names, name.data, name.size, error);
    if (!copy)
        return false;
    for (char *at = copy; (at = strchr(at, '\\'));) /* as some Windows programs write them */
        *at = '/';
    struct zip_entry entry = {copy,
                              u32_at(header, AT_OFFSET),
                              listed_at,
                              u32_at(header, AT_STORED_SIZE),
                              u32_at(header, AT_SIZE),
                              u32_at(header, AT_CRC),
                              u16_at(header, AT_METHOD),
                              .is_encrypted = u16_at(header, AT_FLAGS) & 1};
    if (!read_wide_fields(extra, &entry))
        return corrupt(error);
    entry.is_folder = !entry.size && !entry.crc && ends_with(entry.name, "/");
    entry.may_be_link =
        u8_at(header, AT_SYSTEM) == MADE_ON_UNIX && S_ISLNK(u16_at(header, AT_MODE));
    return PUSH(directory->entries, entry, error);
}

/* Reads the entry at `*at`, and moves that past it. */
static bool read_entry(const struct source *table, uint64_t *at, struct buffer *buffer,
                       struct zip_directory *directory, fatinspect_error **error)
{
    uint8_t raw[ENTRY_SIZE];
    struct bytes header;
    struct bytes extra;
    struct bytes name;
    if (!fatinspect_source_peek(table, *at, table->size, raw, sizeof raw, &header, error))
        return false;
    uint64_t size = (uint64_t)u16_at(header, AT_NAME_SIZE) + u16_at(header, AT_EXTRA_SIZE);
    uint64_t start = *at + ENTRY_SIZE;
    *at = start + size + u16_at(header, AT_COMMENT_SIZE);
    if (!HAS_LITERAL(header, 0, ENTRY_MAGIC) || *at > table->size)
        return corrupt(error);
    return fatinspect_source_load(table, start, size, buffer, &extra, error) &&
           bytes_take(&extra, u16_at(header, AT_NAME_SIZE), &name) &&
           add_entry(directory->offset + start - ENTRY_SIZE, header, name, extra, directory, error);
}

static int compare_entries(const void *first, const void *second)
{
    const struct zip_entry *a = first;
    const struct zip_entry *b = second;
    return a->offset != b->offset ? ORDER(a->offset, b->offset) : strcmp(a->name, b->name);
}

bool fatinspect_zip_directory_read(const struct source *zip, const fatinspect_options *limits,
                                   struct zip_directory *directory, fatinspect_error **error)
{
    struct buffer buffer = {0};
    struct place place = {0};
    bool ok = find_directory(zip, &buffer, &place, error);
    directory->offset = place.offset;
    struct source table = source_part(zip, ok ? place.offset : 0, ok ? place.size : 0);
    for (uint64_t at = 0; ok && at < table.size;) {
        ok = read_entry(&table, &at, &buffer, directory, error);
        if (ok && directory->entries.count + directory->names.total / NAME_BYTES_PER_ENTRY >
                      limits->max_entries)
            ok = OVER_LIMIT(error, "the number of members", "max-entries", limits->max_entries);
    }
    free(buffer.data);
    FOR_EACH (entry, directory->entries)
        entry->offset += MIN(place.prefix, UINT64_MAX - entry->offset);
    SORT(directory->entries, compare_entries);
    /* Some writers let a count of 16 bits wrap around. */
    return ok && ((uint16_t)place.count == (uint16_t)directory->entries.count || corrupt(error));
}

void fatinspect_zip_directory_release(struct zip_directory *directory)
{
    free(directory->entries.items);
    fatinspect_arena_release(&directory->names);
}

bool fatinspect_zip_entry_data(const struct source *zip, const struct zip_entry *entry,
                               struct source *data, fatinspect_error **error)
{
    uint8_t raw[LOCAL_SIZE];
    struct bytes header;
    if (!fatinspect_source_peek(zip, entry->offset, zip->size, raw, sizeof raw, &header, error))
        return false;
    uint64_t start = entry->offset + LOCAL_SIZE + u16_at(header, 26) + u16_at(header, 28);
    if (!HAS_LITERAL(header, 0, LOCAL_MAGIC) || !range_fits(start, entry->stored_size, zip->size))
        return DAMAGED(error, NO_OFFSET,
                       "it is not at the offset that the package's directory gives");
    *data = source_part(zip, start, entry->stored_size);
    return true;
}
