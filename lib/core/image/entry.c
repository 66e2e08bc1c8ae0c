#include "core/image/entry.h"

#include "core/image/codec.h"
#include "core/image/cubin_elf.h"
#include "core/target/release.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ENTRY_HEADER_SIZE = 64,
    USUAL_READ = 192, /* covers nearly every header, and the start of its payload */
    LARGEST_HEADER = 1 << 20,
};

/* The last bytes of a header that has our mark. The offset and length of its text precede them. */
#define MARK_END "fatinsp\x01"

enum {
    MARK_SIZE = 16,
    FIRST_WITH_COMPAT = 100,
    HOST_FLAGS = 0xff
};

/* Offsets in an entry header. */
enum {
    AT_KIND = 0x00,
    AT_VERSION = 0x02,
    AT_HEADER_SIZE = 0x04, /* in a nested header: where its image starts in the payload */
    AT_PADDED_SIZE = 0x08,
    AT_COMPRESSED_SIZE = 0x10,
    AT_DESCRIPTOR = 0x14,
    AT_MINOR = 0x18,
    AT_MAJOR = 0x1a,
    AT_ARCH = 0x1c,
    AT_IDENTIFIER = 0x20,
    AT_FLAGS = 0x28,
    AT_EXPANDED_SIZE = 0x38,
};

static fatinspect_kind kind_of(uint16_t raw_kind)
{
    switch (raw_kind) {
    case ENTRY_PTX:
        return FATINSPECT_KIND_PTX;
    case ENTRY_CUBIN:
        return FATINSPECT_KIND_CUBIN;
    case ENTRY_LTO_IR:
        return FATINSPECT_KIND_LTO_IR;
    case ENTRY_TILE_IR:
        return FATINSPECT_KIND_TILE_IR;
    default:
        return FATINSPECT_KIND_UNKNOWN;
    }
}

static fatinspect_compression compression_of(uint64_t flags)
{
    switch (flags & (FLAG_LZ4 | FLAG_ZSTD | FLAG_OTHER_CODECS)) {
    case 0:
        return FATINSPECT_COMPRESSION_NONE;
    case FLAG_LZ4:
        return FATINSPECT_COMPRESSION_LZ4;
    case FLAG_ZSTD:
        return FATINSPECT_COMPRESSION_ZSTD;
    default:
        return FATINSPECT_COMPRESSION_UNKNOWN;
    }
}

/* A cubin from sm_100 on has a copy of its section .nv.compat where options would be. */
static struct bytes compat_copy(struct bytes header)
{
    struct bytes copy = {0};
    uint64_t descriptor = u32_at(header, AT_DESCRIPTOR);
    uint64_t start = u32_at(header, descriptor);
    if (descriptor && u16_at(header, AT_KIND) == ENTRY_CUBIN &&
        (u64_at(header, AT_FLAGS) & FLAG_HAS_COMPAT))
        bytes_slice(header, start + !u8_at(header, start), u32_at(header, descriptor + 4), &copy);
    return copy;
}

/* The cubins of Tile kernels are arch-specific without the flag. */
static char suffix_of(struct bytes header)
{
    uint64_t flags = u64_at(header, AT_FLAGS);
    if ((flags & FLAG_ARCH_SPECIFIC) || fatinspect_compat_is_arch_specific(compat_copy(header)))
        return 'a';
    return flags & FLAG_FAMILY_SPECIFIC ? 'f' : '\0';
}

bool fatinspect_image_is_extractable(const fatinspect_image *image)
{
    return can_be_expanded(image);
}

bool fatinspect_image_is_readable(const fatinspect_image *image)
{
    return (image->target.kind == FATINSPECT_KIND_CUBIN ||
            image->target.kind == FATINSPECT_KIND_PTX) &&
           fatinspect_image_is_extractable(image);
}

/* CUDA 12.8 brought cubin ABI 8 for sm_100 on, and CUDA 13 uses it throughout. */
static unsigned toolkit_by_header(const fatinspect_image *image)
{
    if (image->target.kind == FATINSPECT_KIND_PTX)
        return fatinspect_cuda_of_ptx(fatinspect_image_ptx_version(image));
    if (image->target.kind != FATINSPECT_KIND_CUBIN || image->minor < 8)
        return 0;
    return image->target.arch < 100 ? VERSION(13, 0) : VERSION(12, 8);
}

bool fatinspect_image_list_add(struct image_list *list, fatinspect_image image,
                               fatinspect_error **error)
{
    const fatinspect_options *limits = list->options;
    if (list->images.count >= limits->max_entries)
        return OVER_LIMIT(error, "the number of images", "max-entries", limits->max_entries);
    if (image.payload.size > limits->max_image_size)
        return OVER_LIMIT(error, "the size of an image", "max-image-size", limits->max_image_size);
    if (!range_fits(list->expanded, image.payload.size, limits->max_total_size))
        return OVER_LIMIT(error, "the expanded size", "max-total-size", limits->max_total_size);
    list->expanded += image.payload.size;
    if (!image.least_toolkit)
        image.least_toolkit = toolkit_by_header(&image);
    memcpy(image.target_name, fatinspect_target_text(image.target).s, sizeof image.target_name - 1);
    return PUSH(list->images, image, error);
}

/* Copies the string that an offset and a length at `at` point to, if they lie in the header. */
static bool read_string(struct bytes header, uint64_t at, struct image_list *list,
                        const char **string, fatinspect_error **error)
{
    struct bytes field;
    if (!at || !bytes_slice(header, u32_at(header, at), u32_at(header, at + 4), &field))
        return true;
    field = string_at(field, 0);
    if (!field.size)
        return true;
    if (field.size > list->options->max_name_length)
        return OVER_LIMIT(error, "a name in an entry header", "max-name-length",
                          list->options->max_name_length);
    *string = fatinspect_arena_string(list->strings, field.data, field.size, error);
    return *string != NULL;
}

/* Adds `image`, which says where its bytes are, with what `header` says of them. */
static bool add_described(struct bytes header, fatinspect_image image, struct image_list *list,
                          fatinspect_error **error)
{
    image.raw_kind = u16_at(header, AT_KIND);
    image.major = u16_at(header, AT_MAJOR);
    image.minor = u16_at(header, AT_MINOR);
    image.flags = u64_at(header, AT_FLAGS);
    image.target =
        (struct target){kind_of(image.raw_kind), u32_at(header, AT_ARCH), suffix_of(header)};
    uint32_t descriptor = u32_at(header, AT_DESCRIPTOR);
    image.options_offset = descriptor ? u32_at(header, descriptor) : 0;
    return read_string(header, AT_IDENTIFIER, list, &image.identifier, error) &&
           (!HAS_LITERAL(header, header.size - strlen(MARK_END), MARK_END) ||
            read_string(header, header.size - MARK_SIZE, list, &image.made_by, error)) &&
           read_string(header, descriptor, list, &image.options, error) &&
           fatinspect_image_list_add(list, image, error);
}

/*
 * A nested header has no size field: it ends after the last thing that it points to. So it has 64
 * bytes for a plain cubin, and 80 bytes for PTX with its descriptor.
 */
static uint64_t nested_header_size(struct bytes rest)
{
    uint64_t size = ENTRY_HEADER_SIZE;
    uint64_t pairs[3] = {AT_IDENTIFIER};
    uint64_t descriptor = u32_at(rest, AT_DESCRIPTOR);
    if (descriptor) {
        size = MAX(size, descriptor + 16);
        pairs[1] = descriptor;
    }
    for (const uint64_t *at = pairs; *at; at++)
        if (u32_at(rest, *at))
            size = MAX(size, (uint64_t)u32_at(rest, *at) + u32_at(rest, *at + 4) + 1);
    return round_up(size, 8);
}

static bool add_concatenated(struct bytes header, const fatinspect_image *outer,
                             struct image_list *list, fatinspect_error **error)
{
    uint64_t table_at = u32_at(header, AT_DESCRIPTOR);
    uint32_t count = u32_at(header, table_at);
    struct bytes rest;
    struct bytes nested;
    if (table_at < ENTRY_HEADER_SIZE || !count ||
        !bytes_slice(header, table_at, u32_at(header, table_at + 4), &rest) ||
        !bytes_take(&rest, 8, &nested))
        return DAMAGED(error, outer->offset, "a concatenated entry has no table of its images");

    uint64_t unshared = outer->stored_size;
    for (uint32_t i = 0; i < count; i++) {
        fatinspect_image image = *outer;
        image.concat_offset = outer->offset;
        image.start = u32_at(rest, AT_HEADER_SIZE);
        image.size = u64_at(rest, AT_PADDED_SIZE);
        if (!bytes_take(&rest, nested_header_size(rest), &nested) || !image.size ||
            !range_fits(image.start, image.size, outer->size))
            return DAMAGED(error, outer->offset, "a concatenated entry lists an image outside it");
        image.offset += (uint64_t)(nested.data - header.data);
        double share = (double)image.size / (double)outer->size * (double)outer->stored_size;
        image.stored_size = i + 1 < count ? MIN(unshared, (uint64_t)share) : unshared;
        unshared -= image.stored_size;
        if (!add_described(nested, image, list, error))
            return false;
    }
    return !rest.size ||
           DAMAGED(error, outer->offset, "a concatenated entry has more headers than it counts");
}

static bool add_entry(struct bytes header, uint64_t offset, struct image_list *list,
                      fatinspect_error **error)
{
    uint64_t padded = u64_at(header, AT_PADDED_SIZE);
    struct payload payload = {offset + header.size, padded, padded,
                              compression_of(u64_at(header, AT_FLAGS))};
    if (payload.compression != FATINSPECT_COMPRESSION_NONE) {
        payload.stored_size = u32_at(header, AT_COMPRESSED_SIZE);
        payload.size = u64_at(header, AT_EXPANDED_SIZE);
    }
    if (payload.stored_size > padded)
        return DAMAGED(error, offset, "an entry's compressed size exceeds its payload");
    if (kind_of(u16_at(header, AT_KIND)) != FATINSPECT_KIND_UNKNOWN &&
        (!payload.stored_size || !payload.size))
        return DAMAGED(error, offset, "an entry has no payload");

    fatinspect_image image = {.offset = offset,
                              .entry = {offset, header.size + padded},
                              .payload = payload,
                              .size = payload.size,
                              .stored_size = payload.stored_size};
    return u16_at(header, AT_KIND) == ENTRY_CONCAT ? add_concatenated(header, &image, list, error)
                                                   : add_described(header, image, list, error);
}

/* Older cubins name their toolkit in their first bytes, which were read with the entry's header. */
static void note_toolkit(fatinspect_image *image, struct bytes payload)
{
    uint8_t start[CUBIN_START_SIZE];
    if (image->target.kind != FATINSPECT_KIND_CUBIN || image->concat_offset ||
        !can_be_expanded(image))
        return;
    payload.size = (size_t)MIN(payload.size, image->payload.stored_size);
    size_t size = fatinspect_decode_start(image->payload.compression, payload, start, sizeof start);
    unsigned toolkit = 0;
    image->knows_toolkit = fatinspect_cubin_start_toolkit((struct bytes){start, size}, &toolkit);
    if (toolkit)
        image->least_toolkit = toolkit;
}

/* Reads the entry at `*offset`, and moves that past it. */
static bool read_entry(const struct source *source, uint64_t *offset, uint64_t end,
                       struct image_list *list, fatinspect_error **error)
{
    uint8_t usual[USUAL_READ];
    struct bytes header;
    uint64_t start = *offset;
    if (!fatinspect_source_peek(source, start, end, usual, sizeof usual, &header, error))
        return false;
    uint32_t size = u32_at(header, AT_HEADER_SIZE);
    uint64_t padded = u64_at(header, AT_PADDED_SIZE);
    if (size < ENTRY_HEADER_SIZE || size > LARGEST_HEADER)
        return DAMAGED(error, start, "an entry has the impossible header size %" PRIu32, size);
    if (!range_fits(start, size, end) || !range_fits(start + size, padded, end))
        return DAMAGED(error, start, "an entry runs past the end of its fatbin");
    *offset = start + size + padded;

    struct bytes payload = header;
    struct buffer large = {0};
    bool is_usual = bytes_take(&payload, size, &header);
    bool ok = (is_usual || fatinspect_source_load(source, start, size, &large, &header, error)) &&
              add_entry(header, start, list, error);
    if (ok && is_usual)
        note_toolkit(&list->images.items[list->images.count - 1], payload);
    free(large.data);
    return ok;
}

bool fatinspect_fatbin_read(const struct source *source, uint64_t offset, uint64_t end,
                            struct image_list *list, uint64_t *size, fatinspect_error **error)
{
    uint8_t raw[FATBIN_HEADER_SIZE];
    struct bytes header;
    if (!fatinspect_source_peek(source, offset, end, raw, sizeof raw, &header, error))
        return false;
    if (header.size < sizeof raw)
        return DAMAGED(error, offset, "a fatbin header is cut short");
    if (!HAS_LITERAL(header, 0, FATBIN_START))
        return DAMAGED(error, offset,
                       "a fatbin should start here, but its magic number is missing");
    if (u16_at(header, 4) != 1) {
        fatinspect_error_set(error, FATINSPECT_UNSUPPORTED, offset,
                             "fatbin version %u is not known", u16_at(header, 4));
        return false;
    }
    if (u16_at(header, 6) != FATBIN_HEADER_SIZE)
        return DAMAGED(error, offset, "a fatbin has the impossible header size %u",
                       u16_at(header, 6));

    uint64_t at = offset + FATBIN_HEADER_SIZE;
    uint64_t claimed = u64_at(header, 8);
    if (!range_fits(at, claimed, end))
        return DAMAGED(error, offset,
                       "a fatbin is cut short: it claims %" PRIu64 " bytes, and %" PRIu64 " remain",
                       claimed, end - at);
    *size = FATBIN_HEADER_SIZE + claimed;
    for (end = at + claimed; at < end;)
        if (!read_entry(source, &at, end, list, error))
            return false;
    return true;
}

void fatinspect_entry_set_zstd(uint8_t *header, const fatinspect_image *image, uint32_t size)
{
    put_integer(header + AT_PADDED_SIZE, round_up(size, 8), 8);
    put_integer(header + AT_COMPRESSED_SIZE, size, 4);
    put_integer(header + AT_FLAGS, (image->flags & ~(uint64_t)FLAG_LZ4) | FLAG_ZSTD, 8);
    put_integer(header + AT_EXPANDED_SIZE, image->payload.size, 8);
}

/* Copies `bytes` to `to`, and notes that offset and their length at `at`. */
static void put_field(uint8_t *header, size_t at, size_t to, struct bytes bytes)
{
    put_integer(header + at, to, 4);
    put_integer(header + at + 4, bytes.size, 4);
    memcpy(header + to, bytes.data, bytes.size);
}

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

bool fatinspect_entry_write(const struct cubin_entry *entry, struct arena *arena,
                            struct bytes *header, fatinspect_error **error)
{
    static const uint64_t codecs[] = {
        [FATINSPECT_COMPRESSION_LZ4] = FLAG_LZ4, [FATINSPECT_COMPRESSION_ZSTD] = FLAG_ZSTD};
    struct bytes identifier = bytes_of(entry->identifier);
    struct bytes mark = bytes_of(entry->made_by);
    bool has_compat = entry->target.arch >= FIRST_WITH_COMPAT && entry->compat.size;
    size_t descriptor =
        ENTRY_HEADER_SIZE + (identifier.size ? round_up(identifier.size + 1, 8) : 0);
    size_t mark_at = descriptor + (has_compat ? 8 + round_up(1 + entry->compat.size, 8) : 0);
    size_t size = mark_at + round_up(mark.size + 1, 8) + MARK_SIZE;
    uint8_t *out = fatinspect_arena_alloc(arena, size, 1, error);
    if (!out)
        return false;
    put_integer(out + AT_KIND, ENTRY_CUBIN, 2);
    put_integer(out + AT_VERSION, 0x0101, 2);
    put_integer(out + AT_HEADER_SIZE, size, 4);
    put_integer(out + AT_PADDED_SIZE, round_up(entry->payload.stored_size, 8), 8);
    put_integer(out + AT_COMPRESSED_SIZE, entry->payload.stored_size, 4);
    put_integer(out + AT_MINOR, entry->abi, 2);
    put_integer(out + AT_MAJOR, 1, 2);
    put_integer(out + AT_ARCH, entry->target.arch, 4);
    put_integer(out + AT_FLAGS,
                (entry->host_flags & HOST_FLAGS) | codecs[entry->payload.compression] |
                    (entry->target.suffix == 'a' ? FLAG_ARCH_SPECIFIC : 0U) |
                    (entry->target.suffix == 'f' ? FLAG_FAMILY_SPECIFIC : 0U) |
                    (has_compat ? FLAG_HAS_COMPAT : 0U),
                8);
    put_integer(out + AT_EXPANDED_SIZE, entry->payload.size, 8);
    if (identifier.size)
        put_field(out, AT_IDENTIFIER, ENTRY_HEADER_SIZE, identifier);
    if (has_compat) { /* the offset is that of the NUL before it */
        put_integer(out + AT_DESCRIPTOR, descriptor, 4);
        put_field(out, descriptor, descriptor + 9, entry->compat);
        put_integer(out + descriptor, descriptor + 8, 4);
    }
    put_field(out, size - MARK_SIZE, mark_at, mark);
    memcpy(out + size - strlen(MARK_END), MARK_END, sizeof MARK_END - 1);
    *header = (struct bytes){out, size};
    return true;
}

unsigned fatinspect_image_ptx_version(const fatinspect_image *image)
{
    return image->target.kind == FATINSPECT_KIND_PTX ? VERSION(image->major, image->minor) : 0;
}

uint64_t fatinspect_image_field(const fatinspect_image *image, fatinspect_field field)
{
    const uint64_t values[] = {
        [FATINSPECT_FIELD_KIND] = image->raw_kind,
        [FATINSPECT_FIELD_FLAGS] = image->flags,
        [FATINSPECT_FIELD_MAJOR] = image->major,
        [FATINSPECT_FIELD_MINOR] = image->minor,
        [FATINSPECT_FIELD_OFFSET] = image->offset,
        [FATINSPECT_FIELD_CONCAT_OFFSET] = image->concat_offset,
        [FATINSPECT_FIELD_OPTIONS_OFFSET] = image->options_offset,
    };
    return (size_t)field < COUNT_OF(values) ? values[field] : 0;
}

const char *fatinspect_kind_name(fatinspect_kind kind)
{
    static const char *const names[] = {"unknown", "cubin", "ptx", "lto-ir", "tile-ir"};
    return NAME_IN(names, kind);
}

const char *fatinspect_compression_name(fatinspect_compression compression)
{
    static const char *const names[] = {"none", "lz4", "zstd"};
    return NAME_IN(names, compression);
}

const fatinspect_fatbin *fatinspect_image_fatbin(const fatinspect_image *image)
{
    return image->fatbin;
}

fatinspect_kind fatinspect_image_kind(const fatinspect_image *image)
{
    return image->target.kind;
}

const char *fatinspect_image_target(const fatinspect_image *image)
{
    return image->target_name;
}

unsigned fatinspect_image_arch(const fatinspect_image *image)
{
    return image->target.arch;
}

char fatinspect_image_suffix(const fatinspect_image *image)
{
    return image->target.suffix;
}

fatinspect_compression fatinspect_image_compression(const fatinspect_image *image)
{
    return image->payload.compression;
}

uint64_t fatinspect_image_stored_size(const fatinspect_image *image)
{
    return image->stored_size;
}

uint64_t fatinspect_image_size(const fatinspect_image *image)
{
    return image->size;
}

const char *fatinspect_image_identifier(const fatinspect_image *image)
{
    return image->identifier;
}

const char *fatinspect_image_options(const fatinspect_image *image)
{
    return image->options;
}

const char *fatinspect_image_made_by(const fatinspect_image *image)
{
    return image->made_by;
}
