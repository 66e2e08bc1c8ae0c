/* Fatbins and their entry headers. docs/format.md describes the layout. */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/io/source.h"
#include "core/target/arch.h"

/* The magic number, version 1 and a header size of 16. */
#define FATBIN_SIGNATURE "\x50\xed\x55\xba\x01\x00\x10\x00"
#define FATBIN_START "\x50\xed\x55\xba"

enum {
    FATBIN_HEADER_SIZE = 16
};

enum {
    ENTRY_PTX = 0x1,
    ENTRY_CUBIN = 0x2,
    ENTRY_LTO_IR = 0x8,
    ENTRY_RELOCATABLE_PTX = 0x40, /* for a linker; it is no choice for a GPU below its arch */
    ENTRY_TILE_IR = 0x80,         /* compressed as usual; a cubin made from it is an ENTRY_CUBIN */
    ENTRY_CONCAT = 0x100          /* a fatbin can have several of these, beside plain entries */
};

enum {
    FLAG_DEBUG = 0x2, /* built with -G */
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_OTHER_CODECS = 0x1000 | 0x4000,
    FLAG_OBFUSCATED = 0x10000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
    FLAG_HAS_COMPAT = 0x1000000,
};

/* The bytes that must be expanded to get at an image. Concatenated images share them. */
struct payload {
    uint64_t offset, stored_size, size;
    fatinspect_compression compression;
};

struct extent {
    uint64_t offset, size;
};

struct fatinspect_image {
    const fatinspect_fatbin *fatbin;
    struct target target;
    char target_name[24];
    uint16_t raw_kind, major, minor;
    bool has_bom, has_cr_in_comment, is_for_optix; /* bare PTX only */
    bool is_32_bit;                                /* only in a .ptx or .fatbin file */
    uint8_t link_need;       /* an enum link_need; only in a .cubin, .ptx or .fatbin file */
    bool is_removed;         /* it stands for all that slimming removed; see catalog.h */
    uint32_t options_offset; /* within its header; they may be empty */
    uint64_t flags;
    uint64_t offset, concat_offset; /* of its header, and of the concatenated entry that it is in */
    struct extent entry; /* header, payload and padding. Concatenated images share theirs. */
    struct payload payload;
    uint64_t start, size; /* within the expanded payload */
    uint64_t stored_size;
    const char *identifier, *options;
    const char *made_by;    /* the mark of a cubin that precompiling added; else NULL */
    unsigned least_toolkit; /* by what was seen as the file was opened; or 0 */
    bool has_known_kernels; /* opening the file parsed this image, and found kernels */
    bool knows_toolkit;     /* that is all there is to know */
};

#define RETARGETED_MARK ", retargeted"

static inline bool was_retargeted(const fatinspect_image *image)
{
    return image->made_by && strstr(image->made_by, RETARGETED_MARK);
}

/* The memory that decoding it takes. */
static inline uint64_t bytes_to_decode(const fatinspect_image *image)
{
    bool is_plain = image->payload.compression == FATINSPECT_COMPRESSION_NONE;
    return image->payload.size + (is_plain ? 0 : image->payload.stored_size);
}

static inline bool can_be_expanded(const fatinspect_image *image)
{
    return image->payload.compression != FATINSPECT_COMPRESSION_UNKNOWN &&
           !(image->flags & FLAG_OBFUSCATED);
}

/* The images of one file, as they are gathered under its limits. */
struct image_list {
    ARRAY(fatinspect_image) images;
    uint64_t expanded; /* what decoding each image once would produce */
    struct arena *strings;
    const fatinspect_options *options;
};

bool fatinspect_image_list_add(struct image_list *list, fatinspect_image image,
                               fatinspect_error **error);
/* Checks the fatbin at `offset`, which must end by `end`, and adds its images. `*size` is set as
 * soon as the header proves sound. */
bool fatinspect_fatbin_read(const struct source *source, uint64_t offset, uint64_t end,
                            struct image_list *list, uint64_t *size, fatinspect_error **error);

/* Whether we know what the payload holds and can get at it. */
bool fatinspect_image_is_readable(const fatinspect_image *image);

/* Changes a copy of an image's header, for a payload of `size` bytes of zstd, padded to 8. */
void fatinspect_entry_set_zstd(uint8_t *header, const fatinspect_image *image, uint32_t size);

/* What the header of a new entry says of its cubin. */
struct cubin_entry {
    struct target target;
    struct payload payload; /* its offset is not used */
    uint8_t abi;
    struct bytes compat; /* its section .nv.compat */
    uint64_t host_flags; /* those of another entry of the same source */
    const char *identifier, *made_by;
};

/* Makes the header as NVIDIA's fatbinary does, with our mark at its end. */
bool fatinspect_entry_write(const struct cubin_entry *entry, struct arena *arena,
                            struct bytes *header, fatinspect_error **error);
