/*
 * This file parses the headers of the members itself. libelf needs the whole archive in a file or
 * in memory, and does not report a truncated member. libarchive may be missing, and gives members
 * only as streams.
 */
#include "package/static_archive.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <ar.h>
#include <stdlib.h>

enum {
    USUAL_NAME_LENGTH = 256
};

struct walk {
    const struct source *archive;
    const fatinspect_options *limits;
    archive_member_fn receive;
    void *data;
    uint64_t next;            /* where the next member's header should be */
    struct source long_names; /* the member "//"; its size is 0 until that is met */
    struct source index;      /* the symbol index, if the first member is one */
    size_t index_width;       /* the bytes in each of its numbers; 0 if there is no index */
    struct buffer name;       /* of the member in hand */
};

static uint64_t big_endian(struct bytes field)
{
    uint64_t value = 0;
    for (size_t i = 0; i < field.size; i++)
        value = value << 8 | field.data[i];
    return value;
}

/*
 * The symbol index is a count and the offsets of members, in order, so its last offset shows a cut
 * between two members.
 */
static bool check_index(const struct source *index, size_t width, uint64_t archive_size,
                        fatinspect_error **error)
{
    uint8_t raw[sizeof(uint64_t)];
    struct bytes field;
    if (!fatinspect_source_peek(index, 0, index->size, raw, width, &field, error))
        return false;
    uint64_t count = big_endian(field);
    if (!count || count >= index->size / width)
        return !count || DAMAGED(error, SARMAG, "the archive's symbol index is corrupt");
    return fatinspect_source_peek(index, count * width, index->size, raw, width, &field, error) &&
           (big_endian(field) < archive_size ||
            DAMAGED(error, archive_size, "the archive is cut short"));
}

/* BSD's index is a size and pairs of a name and a member's offset, in little-endian numbers. */
static bool check_bsd_index(const struct source *index, size_t width, uint64_t archive_size,
                            fatinspect_error **error)
{
    uint8_t raw[sizeof(uint64_t)];
    struct bytes field;
    if (!fatinspect_source_peek(index, 0, index->size, raw, width, &field, error))
        return false;
    uint64_t end = MIN(bytes_integer(field, 0, width), index->size);
    for (uint64_t at = 2 * width; at <= end && end < index->size; at += 2 * width) {
        if (!fatinspect_source_peek(index, at, index->size, raw, width, &field, error))
            return false;
        if (bytes_integer(field, 0, width) >= archive_size)
            return DAMAGED(error, archive_size, "the archive is cut short");
    }
    return true;
}

/* 0 for a member that is no symbol index. */
static size_t index_width_of(const char *name)
{
    if (equal(name, "/"))
        return sizeof(uint32_t);
    return equal(name, "/SYM64/") ? sizeof(uint64_t) : 0;
}

/* A name too long for its header is stored as "/" and an offset in the table of long names. */
static bool read_long_name(struct walk *walk, uint64_t header_offset, uint64_t at,
                           fatinspect_error **error)
{
    const struct source *table = &walk->long_names;
    if (at >= table->size)
        return DAMAGED(error, header_offset,
                       "a member's name is outside the archive's table of names");
    uint64_t rest = table->size - at;
    for (uint64_t size = USUAL_NAME_LENGTH;; size *= 2) {
        struct bytes view;
        if (!fatinspect_source_load(table, at, MIN(size, rest), &walk->name, &view, error))
            return false;
        /* GNU ar ends each name with "/\n", and Microsoft's lib with a NUL. */
        char *name = (char *)walk->name.data;
        size_t length = strcspn(name, "\n");
        if (length < size) {
            name[length && name[length - 1] == '/' ? length - 1 : length] = '\0';
            return true;
        }
        if (length - 1 > walk->limits->max_name_length)
            return OVER_LIMIT(error, "a member's name", "max-name-length",
                              walk->limits->max_name_length);
    }
}

/* BSD's ar writes "#1/" and a length, and puts the name before the member's own bytes. */
static bool read_bsd_name(struct walk *walk, uint64_t header_offset, uint64_t length,
                          struct source *contents, fatinspect_error **error)
{
    enum {
        PADDING = 8
    };
    struct bytes name;
    if (length > contents->size)
        return DAMAGED(error, header_offset, "a member's name is longer than the member");
    if (length > PADDING && length - PADDING > walk->limits->max_name_length)
        return OVER_LIMIT(error, "a member's name", "max-name-length",
                          walk->limits->max_name_length);
    if (!fatinspect_source_load(contents, 0, length, &walk->name, &name, error))
        return false;
    *contents = source_part(contents, length, contents->size - length);
    return true;
}

/* The names of the archive's own tables start with "/", and are left as they are. */
static bool read_name(struct walk *walk, uint64_t header_offset, const struct ar_hdr *header,
                      struct source *contents, fatinspect_error **error)
{
    size_t length = sizeof header->ar_name;
    if (!fatinspect_buffer_reserve(&walk->name, length, error))
        return false;
    char *name = (char *)walk->name.data;
    while (length && header->ar_name[length - 1] == ' ')
        length--;
    memcpy(name, header->ar_name, length);
    name[length] = '\0';
    if (starts_with(name, "#1/") && is_digit(name[3]))
        return read_bsd_name(walk, header_offset, strtoull(name + 3, NULL, 10), contents, error);
    if (name[0] != '/')
        name[strcspn(name, "/")] = '\0';
    else if (is_digit(name[1]))
        return read_long_name(walk, header_offset, strtoull(name + 1, NULL, 10), error);
    return true;
}

/* Reads the header at `walk->next`, and moves that past the member. */
static bool read_header(struct walk *walk, struct ar_hdr *header, struct source *contents,
                        fatinspect_error **error)
{
    const struct source *archive = walk->archive;
    if (!range_fits(walk->next, sizeof *header, archive->size))
        return DAMAGED(error, archive->size, "the archive is cut short within a member's header");
    if (!fatinspect_source_read(archive, walk->next, header, sizeof *header, error))
        return false;
    if (memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0 ||
        !is_digit(header->ar_size[0]))
        return DAMAGED(error, walk->next, "a member's header is corrupt");
    uint64_t start = walk->next + sizeof *header;
    char digits[sizeof header->ar_size + 1] = "";
    memcpy(digits, header->ar_size, sizeof header->ar_size);
    uint64_t size = strtoull(digits, NULL, 10);
    if (!range_fits(start, size, archive->size))
        return DAMAGED(error, archive->size, "the archive is cut short");
    *contents = source_part(archive, start, size);
    walk->next = start + size + size % 2;
    return true;
}

static bool read_member(struct walk *walk, fatinspect_error **error)
{
    uint64_t offset = walk->next;
    struct ar_hdr header;
    struct source contents;
    if (!read_header(walk, &header, &contents, error) ||
        !read_name(walk, offset, &header, &contents, error))
        return false;
    const char *name = (const char *)walk->name.data;
    if (equal(name, "//")) {
        walk->long_names = contents;
    } else if (starts_with(name, "__.SYMDEF")) {
        return check_bsd_index(&contents, strstr(name, "_64") ? 8 : 4, walk->archive->size, error);
    } else if (!index_width_of(name)) {
        return walk->receive(name, &contents, walk->data, error);
    } else if (offset == SARMAG) {
        walk->index = contents;
        walk->index_width = index_width_of(name);
    }
    return true;
}

bool fatinspect_static_archive_walk(const struct source *source, const fatinspect_options *limits,
                                    archive_member_fn receive, void *data, fatinspect_error **error)
{
    struct walk walk = {source, limits, receive, data, .next = SARMAG};
    bool ok = true;
    while (ok && walk.next < source->size)
        ok = read_member(&walk, error);
    free(walk.name.data);
    return ok &&
           (!walk.index_width || check_index(&walk.index, walk.index_width, source->size, error));
}
