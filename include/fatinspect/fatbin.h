/* Fatbins and images: list the GPU code of a file, and decode it. */
#ifndef FATINSPECT_FATBIN_H
#define FATINSPECT_FATBIN_H

#include "file.h"

FATINSPECT_BEGIN_C

/** How a fatbin reaches the driver. The role decides whether the fatbin counts for a verdict. */
typedef enum fatinspect_role {
    /**
     * The driver loads the fatbin. It is in the section .nv_fatbin, or it is a fatbin, cubin or PTX
     * file. It always counts.
     */
    FATINSPECT_ROLE_REGISTERED = 0,
    /**
     * The fatbin is input for a device link (`nvcc -rdc`), in the section __nv_relfatbin. It counts
     * if the driver links again from it, or if nvlink left its kernels out. In objects and static
     * archives, it is judged as it will be after linking.
     */
    FATINSPECT_ROLE_RELOCATABLE = 1,
    /**
     * The fatbin was found in other data. It counts if it is the file's own code, as in TensorFlow.
     * NVIDIA's embedded code counts only if nothing else in the file has kernels, as in cuFFT.
     * Embedded LTO-IR is input for a linker, and is treated in the same way.
     *
     * Embedded code is NVIDIA's if the file is one of NVIDIA's libraries. If such a library is
     * linked in statically, its fatbins are recognised by the names of their kernels. All code
     * between two such fatbins is also NVIDIA's.
     *
     * Embedded code needs a driver that the file's own CUDA runtime accepts, even if an older
     * toolkit built the code.
     */
    FATINSPECT_ROLE_EMBEDDED = 2
} fatinspect_role;

/** The kind of code in an image. A cubin is machine code. */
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

/** Gets the stable name of a role, such as "registered". The string is static. */
FATINSPECT_API const char *fatinspect_role_name(fatinspect_role role);
/** Gets the stable name of a kind, such as "cubin". The string is static. */
FATINSPECT_API const char *fatinspect_kind_name(fatinspect_kind kind);
/** Gets the stable name of a compression, such as "zstd". The string is static. */
FATINSPECT_API const char *fatinspect_compression_name(fatinspect_compression compression);

/** Gets the file that contains the fatbin. The result lives as long as `fatbin`. */
FATINSPECT_API const fatinspect_file *fatinspect_fatbin_file(const fatinspect_fatbin *fatbin);
/** Gets the position of the fatbin in its file. The first fatbin is 0. */
FATINSPECT_API size_t fatinspect_fatbin_index(const fatinspect_fatbin *fatbin);
/** Gets the byte offset of the fatbin in its file. */
FATINSPECT_API uint64_t fatinspect_fatbin_offset(const fatinspect_fatbin *fatbin);
/** Gets the size of the fatbin in its file, in bytes, including the headers. */
FATINSPECT_API uint64_t fatinspect_fatbin_size(const fatinspect_fatbin *fatbin);
/**
 * Gets the name of the host section that contains the fatbin, or NULL. The result lives as long as
 * `fatbin`.
 */
FATINSPECT_API const char *fatinspect_fatbin_section(const fatinspect_fatbin *fatbin);
/** Gets the role of the fatbin. */
FATINSPECT_API fatinspect_role fatinspect_fatbin_role(const fatinspect_fatbin *fatbin);
/** Returns true if the fatbin is really a cubin or PTX text without a fatbin header. */
FATINSPECT_API bool fatinspect_fatbin_is_bare(const fatinspect_fatbin *fatbin);
/**
 * Finds the registered fatbin that a device link made from this relocatable fatbin. `*linked` is
 * NULL if the fatbin has another role, or if the file does not show the link. `*linked` lives as
 * long as the file. If the file has several links, the call may decode images.
 *
 * Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_fatbin_linked_into(const fatinspect_fatbin *fatbin,
                                                  const fatinspect_fatbin **linked,
                                                  fatinspect_error **error);
/**
 * Finds the source file that the fatbin was compiled from, such as "layernorm.cu". `*name` lives as
 * long as the file. It is NULL if the binary does not name the source, which is common in stripped
 * files. The first of these that gives a name is used:
 * - The identifier of an image.
 * - The module id of `-rdc` code.
 * - The host's symbol table. It has no file ending, so ".cu" is assumed.
 * - The name of the member in a static archive.
 * - An anonymous namespace in a kernel's name. The flag FATINSPECT_QUICK skips this step. The
 *   tool's `list` does this step only with `--deep`.
 *
 * Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_fatbin_source(const fatinspect_fatbin *fatbin, unsigned flags,
                                             const char **name, fatinspect_error **error);
/** Counts the images of the fatbin. The result may be 0. */
FATINSPECT_API size_t fatinspect_fatbin_image_count(const fatinspect_fatbin *fatbin);
/**
 * Gets one image, in file order. Returns NULL if `index` is past the end. The result lives as long
 * as `fatbin`.
 */
FATINSPECT_API const fatinspect_image *fatinspect_fatbin_image(const fatinspect_fatbin *fatbin,
                                                               size_t index);

/** Gets the fatbin that contains the image. The result lives as long as `image`. */
FATINSPECT_API const fatinspect_fatbin *fatinspect_image_fatbin(const fatinspect_image *image);
/** Gets the position of the image in its fatbin. The first image is 0. */
FATINSPECT_API size_t fatinspect_image_index(const fatinspect_image *image);
/** Gets the kind of code, according to the image's header. */
FATINSPECT_API fatinspect_kind fatinspect_image_kind(const fatinspect_image *image);
/**
 * Gets the target as nvcc writes it: "sm_90a", "compute_100f", "lto_80". The result lives as long
 * as `image`.
 */
FATINSPECT_API const char *fatinspect_image_target(const fatinspect_image *image);
/** Gets the arch that the image was built for: 90 for "sm_90a". */
FATINSPECT_API unsigned fatinspect_image_arch(const fatinspect_image *image);
/** Returns 'a' for arch-specific code, 'f' for family-specific code, and otherwise '\0'. */
FATINSPECT_API char fatinspect_image_suffix(const fatinspect_image *image);
/** Gets the PTX ISA version from the image's header. Returns 0 if the image is not PTX. */
FATINSPECT_API unsigned fatinspect_image_ptx_version(const fatinspect_image *image);
/** Gets how the image's payload is compressed. */
FATINSPECT_API fatinspect_compression fatinspect_image_compression(const fatinspect_image *image);
/**
 * Gets the size of the payload in the file, in bytes. If `nvcc --concat` compressed several images
 * together, their stored bytes are divided among them, in proportion to their expanded sizes.
 */
FATINSPECT_API uint64_t fatinspect_image_stored_size(const fatinspect_image *image);
/** Gets the size of the payload after decompression, in bytes. */
FATINSPECT_API uint64_t fatinspect_image_size(const fatinspect_image *image);
/**
 * Gets the source name that the compiler recorded, or NULL. The result lives as long as `image`.
 */
FATINSPECT_API const char *fatinspect_image_identifier(const fatinspect_image *image);
/**
 * Gets the options that were recorded for the JIT compiler, or NULL. The result lives as long as
 * `image`.
 */
FATINSPECT_API const char *fatinspect_image_options(const fatinspect_image *image);
/**
 * For a cubin that precompiling added, gets the tools that made it, such as "fatinspect 1.2.0 with
 * ptxas 12.9.86". Returns NULL for other images. The result lives as long as `image`. Since 1.2.
 */
FATINSPECT_API const char *fatinspect_image_made_by(const fatinspect_image *image);

/** The raw fields of an image's header. docs/format.md describes them. */
typedef enum fatinspect_field {
    FATINSPECT_FIELD_KIND = 0,
    FATINSPECT_FIELD_FLAGS = 1,
    FATINSPECT_FIELD_MAJOR = 2,
    FATINSPECT_FIELD_MINOR = 3,
    FATINSPECT_FIELD_OFFSET = 4, /**< The offset of the header in the file. */
    /** The offset of the concatenated entry that contains the image, or 0. */
    FATINSPECT_FIELD_CONCAT_OFFSET = 5,
    /** The offset of the options in the header, or 0. */
    FATINSPECT_FIELD_OPTIONS_OFFSET = 6
} fatinspect_field;

/** Gets one raw field of the image's header. Returns 0 if the library does not know `field`. */
FATINSPECT_API uint64_t fatinspect_image_field(const fatinspect_image *image,
                                               fatinspect_field field);

/** Returns false if the payload is obfuscated, like LTO-IR, or has an unknown compression. */
FATINSPECT_API bool fatinspect_image_is_extractable(const fatinspect_image *image);
/**
 * Decodes an image into a new buffer, with the same bytes that cuobjdump extracts. A NUL follows
 * the data, and `*size` does not count it. Free the buffer with free(). Returns NULL on failure.
 */
FATINSPECT_API void *fatinspect_image_read(const fatinspect_image *image, size_t *size,
                                           fatinspect_error **error);

/** Receives one decoded image. `payload` is valid only during the call. Return false to stop. */
typedef bool (*fatinspect_payload_fn)(const fatinspect_image *image, const void *payload,
                                      size_t size, void *data);

/**
 * Decodes several images of one file, and calls `receive` for each, in the order of `images`. The
 * work uses up to `jobs` threads, from the file's options. Returns false on failure.
 */
FATINSPECT_API bool fatinspect_images_read(const fatinspect_image *const *images, size_t count,
                                           fatinspect_payload_fn receive, void *data,
                                           fatinspect_error **error);

FATINSPECT_END_C

#endif
