/* The fatbins of a file, their images, and decoding those. */
#ifndef FATINSPECT_FATBIN_H
#define FATINSPECT_FATBIN_H

#include "file.h"

FATINSPECT_BEGIN_C

typedef enum fatinspect_role {
    FATINSPECT_ROLE_REGISTERED = 0,  /**< The driver loads it. */
    FATINSPECT_ROLE_RELOCATABLE = 1, /**< Input of a device link, which the driver may repeat. */
    FATINSPECT_ROLE_EMBEDDED = 2     /**< Found in other data; counts only if nothing else does. */
} fatinspect_role;

typedef enum fatinspect_kind {
    FATINSPECT_KIND_UNKNOWN = 0,
    FATINSPECT_KIND_CUBIN = 1,
    FATINSPECT_KIND_PTX = 2,
    FATINSPECT_KIND_LTO_IR = 3,
    FATINSPECT_KIND_TILE_IR = 4
} fatinspect_kind;

typedef enum fatinspect_compression {
    FATINSPECT_COMPRESSION_NONE = 0,
    FATINSPECT_COMPRESSION_LZ4 = 1,
    FATINSPECT_COMPRESSION_ZSTD = 2,
    FATINSPECT_COMPRESSION_UNKNOWN = 3
} fatinspect_compression;

/** A stable name, such as "registered". */
FATINSPECT_API const char *fatinspect_role_name(fatinspect_role role);
/** A stable name, such as "cubin". */
FATINSPECT_API const char *fatinspect_kind_name(fatinspect_kind kind);
/** A stable name, such as "zstd". */
FATINSPECT_API const char *fatinspect_compression_name(fatinspect_compression compression);

/** The file that holds it. */
FATINSPECT_API const fatinspect_file *fatinspect_fatbin_file(const fatinspect_fatbin *fatbin);
/** Its position among the fatbins of its file, from 0. */
FATINSPECT_API size_t fatinspect_fatbin_index(const fatinspect_fatbin *fatbin);
/** The byte offset at which it starts in its file. */
FATINSPECT_API uint64_t fatinspect_fatbin_offset(const fatinspect_fatbin *fatbin);
/** Its bytes in the file, headers included. */
FATINSPECT_API uint64_t fatinspect_fatbin_size(const fatinspect_fatbin *fatbin);
/** The host section that holds it, or NULL. */
FATINSPECT_API const char *fatinspect_fatbin_section(const fatinspect_fatbin *fatbin);
/** How it reaches the driver, if it does. */
FATINSPECT_API fatinspect_role fatinspect_fatbin_role(const fatinspect_fatbin *fatbin);
/** Whether it is really a cubin or PTX text with no fatbin header around it. */
FATINSPECT_API bool fatinspect_fatbin_is_bare(const fatinspect_fatbin *fatbin);
/**
 * Finds the registered fatbin that a device link made from this relocatable one. `*linked` is NULL
 * for other roles, and where the file does not tell. With several links, this may decode images.
 * Since 1.1.
 */
FATINSPECT_API bool fatinspect_fatbin_linked_into(const fatinspect_fatbin *fatbin,
                                                  const fatinspect_fatbin **linked,
                                                  fatinspect_error **error);
/**
 * Finds the source file that it was compiled from, such as "layernorm.cu", as long as the binary
 * tells; else `*name` is NULL. The last resort is to look at the names of its kernels, which the
 * flag FATINSPECT_QUICK rules out. Since 1.1.
 */
FATINSPECT_API bool fatinspect_fatbin_source(const fatinspect_fatbin *fatbin, unsigned flags,
                                             const char **name, fatinspect_error **error);
/** How many images it has, which may be 0. */
FATINSPECT_API size_t fatinspect_fatbin_image_count(const fatinspect_fatbin *fatbin);
/** One of its images, in file order. */
FATINSPECT_API const fatinspect_image *fatinspect_fatbin_image(const fatinspect_fatbin *fatbin,
                                                               size_t index);

/** The fatbin that holds it. */
FATINSPECT_API const fatinspect_fatbin *fatinspect_image_fatbin(const fatinspect_image *image);
/** Its place in its fatbin. */
FATINSPECT_API size_t fatinspect_image_index(const fatinspect_image *image);
/** What kind of code it is, as its header says. */
FATINSPECT_API fatinspect_kind fatinspect_image_kind(const fatinspect_image *image);
/** As nvcc spells it: "sm_90a", "compute_100f", "lto_80". */
FATINSPECT_API const char *fatinspect_image_target(const fatinspect_image *image);
/** The arch that it was built for: 90 for "sm_90a". */
FATINSPECT_API unsigned fatinspect_image_arch(const fatinspect_image *image);
/** 'a' for arch-specific code, 'f' for family-specific code, else '\0'. */
FATINSPECT_API char fatinspect_image_suffix(const fatinspect_image *image);
/** The PTX ISA version that the entry header gives; 0 for other kinds. */
FATINSPECT_API unsigned fatinspect_image_ptx_version(const fatinspect_image *image);
/** How its payload is compressed. */
FATINSPECT_API fatinspect_compression fatinspect_image_compression(const fatinspect_image *image);
/** Payload bytes in the file. Images that `nvcc --concat` compressed together share theirs. */
FATINSPECT_API uint64_t fatinspect_image_stored_size(const fatinspect_image *image);
/** Payload bytes once expanded. */
FATINSPECT_API uint64_t fatinspect_image_size(const fatinspect_image *image);
/** The source name that the compiler recorded, or NULL. */
FATINSPECT_API const char *fatinspect_image_identifier(const fatinspect_image *image);
/** The options recorded for the JIT compiler, or NULL. */
FATINSPECT_API const char *fatinspect_image_options(const fatinspect_image *image);
/**
 * For a cubin that precompiling added, what made it: such as "fatinspect 1.2.0 with ptxas 12.9.86".
 * Else NULL. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_image_made_by(const fatinspect_image *image);

/** Fields of an entry header as they are stored, for tools that need more than the above. */
typedef enum fatinspect_field {
    FATINSPECT_FIELD_KIND = 0,
    FATINSPECT_FIELD_FLAGS = 1,
    FATINSPECT_FIELD_MAJOR = 2,
    FATINSPECT_FIELD_MINOR = 3,
    FATINSPECT_FIELD_OFFSET = 4,        /**< Where the header lies in the file. */
    FATINSPECT_FIELD_CONCAT_OFFSET = 5, /**< Where its concatenated entry lies; 0 if in none. */
    FATINSPECT_FIELD_OPTIONS_OFFSET = 6 /**< Where in the header its options lie; or 0. */
} fatinspect_field;

/** One field of its header, or 0 for a field that this version does not know. */
FATINSPECT_API uint64_t fatinspect_image_field(const fatinspect_image *image,
                                               fatinspect_field field);

/** False if its payload is obfuscated, as LTO-IR is, or compressed in an unknown way. */
FATINSPECT_API bool fatinspect_image_is_extractable(const fatinspect_image *image);
/**
 * Decodes an image into a new buffer, as cuobjdump would extract it. A NUL that `*size` does not
 * count follows the data. Release the buffer with free().
 */
FATINSPECT_API void *fatinspect_image_read(const fatinspect_image *image, size_t *size,
                                           fatinspect_error **error);

/** Receives one decoded image, valid during the call. Return false to stop. */
typedef bool (*fatinspect_payload_fn)(const fatinspect_image *image, const void *payload,
                                      size_t size, void *data);

/** Decodes images of one file on its `jobs` threads, and hands them over in the order given. */
FATINSPECT_API bool fatinspect_images_read(const fatinspect_image *const *images, size_t count,
                                           fatinspect_payload_fn receive, void *data,
                                           fatinspect_error **error);

FATINSPECT_END_C

#endif
