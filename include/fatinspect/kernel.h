/* Kernels: their names, their resources, and whether each kernel runs. */
#ifndef FATINSPECT_KERNEL_H
#define FATINSPECT_KERNEL_H

#include "answer.h"

FATINSPECT_BEGIN_C

/** One kernel in one image. */
typedef struct fatinspect_kernel fatinspect_kernel;
/** The kernels that were read from one fatbin. */
typedef struct fatinspect_catalog fatinspect_catalog;

/**
 * Receives a catalog. The catalog and its kernels are valid only during the call. Return false to
 * stop.
 */
typedef bool (*fatinspect_catalog_fn)(const fatinspect_catalog *catalog, void *data);

/**
 * Calls `receive` with a catalog for each fatbin, in file order. Only a few catalogs are in memory
 * at a time.
 *
 * Without devices, a catalog lists every cubin and PTX image. With devices, it lists:
 * - The images that the devices choose.
 * - One image, if the devices choose none.
 * - Each other image that has a kernel which those images lack.
 *
 * The host code registers each kernel by its mangled name. If the name is nowhere in the host's
 * data, the kernel is never launched, so it does not count as missing. A Tile kernel that is
 * registered, but has no code for any GPU, is a gap. Such a gap is not found for extern "C"
 * kernels, in a slimmed file, or beside Tile IR that has no cubin.
 *
 * A damaged image does not end the walk. See fatinspect_catalog_error().
 *
 * Returns false on failure.
 */
FATINSPECT_API bool fatinspect_file_walk_kernels(const fatinspect_file *file,
                                                 const fatinspect_device *const *devices,
                                                 size_t device_count, unsigned flags,
                                                 fatinspect_catalog_fn receive, void *data,
                                                 fatinspect_error **error);
/**
 * Like fatinspect_file_walk_kernels(), but returns the catalog of one fatbin. Returns NULL on
 * failure. Free the result with fatinspect_catalog_free().
 */
FATINSPECT_API fatinspect_catalog *
fatinspect_fatbin_kernels(const fatinspect_fatbin *fatbin, const fatinspect_device *const *devices,
                          size_t device_count, unsigned flags, fatinspect_error **error);
/** Frees a catalog from fatinspect_fatbin_kernels(), and its kernels. Accepts NULL. */
FATINSPECT_API void fatinspect_catalog_free(fatinspect_catalog *catalog);

/** Gets the fatbin whose kernels the catalog lists. The result lives as long as `catalog`. */
FATINSPECT_API const fatinspect_fatbin *
fatinspect_catalog_fatbin(const fatinspect_catalog *catalog);
/** Returns true if the catalog lists the kernels of image number `image`. */
FATINSPECT_API bool fatinspect_catalog_has_image(const fatinspect_catalog *catalog, size_t image);
/**
 * Gets one kernel of image number `image`. The kernels are sorted by name.
 *
 * Since 1.2, `image` may also be the fatbin's image count, if the file is slimmed and the catalog
 * was made with devices. You then get the kernels that only the removed images had. These kernels
 * have only a name, and their image has the target "removed".
 *
 * Returns NULL if `index` is past the end. The result lives as long as `catalog`.
 */
FATINSPECT_API const fatinspect_kernel *fatinspect_catalog_kernel(const fatinspect_catalog *catalog,
                                                                  size_t image, size_t index);
/**
 * Gets the reason why image number `image` could not be read, or NULL. The result lives as long as
 * `catalog`.
 */
FATINSPECT_API const fatinspect_error *fatinspect_catalog_error(const fatinspect_catalog *catalog,
                                                                size_t image);
/** Gets the fatbin's answer for device number `device`. The result lives as long as `catalog`. */
FATINSPECT_API const fatinspect_answer *fatinspect_catalog_answer(const fatinspect_catalog *catalog,
                                                                  size_t device);
/**
 * Returns true if all images were compared, so that every kernel that a chosen image lacks was
 * found. Returns false only if an image is damaged, or if the fatbin has more than 64 images.
 */
FATINSPECT_API bool fatinspect_catalog_is_complete(const fatinspect_catalog *catalog);
/**
 * Counts the PTX images of more than 128 KiB that were not read. Such an image is skipped if the
 * fatbin has a cubin that was compiled from PTX of the same target. In code from nvcc, that cubin
 * has the same kernels, unless `--entries` was used. With FATINSPECT_DEEP, the count is 0.
 *
 * Since 1.1.
 */
FATINSPECT_API size_t fatinspect_catalog_unread_ptx(const fatinspect_catalog *catalog);

/** The properties of a kernel. Sizes are in bytes, and equal what `cuobjdump -res-usage` prints. */
typedef enum fatinspect_property {
    FATINSPECT_KERNEL_CODE_SIZE = 0, /**< In PTX, this is the size of the text. */
    FATINSPECT_KERNEL_REGISTERS = 1,
    /** Static shared memory. In PTX, this is what the kernel's body declares. */
    FATINSPECT_KERNEL_SHARED = 2,
    /** Local memory. In PTX, this is what the kernel's body declares. */
    FATINSPECT_KERNEL_LOCAL = 3,
    /** The stack size that the cubin states. It may leave out recursion. */
    FATINSPECT_KERNEL_STACK = 4,
    FATINSPECT_KERNEL_CONSTANT = 5, /**< The total of the kernel's own constant banks. */
    FATINSPECT_KERNEL_PARAMETER_SIZE = 6,
    FATINSPECT_KERNEL_MAX_THREADS = 7, /**< The launch bound. */
    FATINSPECT_KERNEL_BLOCK_X = 8,     /**< The block size that the kernel requires. */
    FATINSPECT_KERNEL_BLOCK_Y = 9,
    FATINSPECT_KERNEL_BLOCK_Z = 10,
    FATINSPECT_KERNEL_CLUSTER_X = 11, /**< The cluster size that the kernel requires. */
    FATINSPECT_KERNEL_CLUSTER_Y = 12,
    FATINSPECT_KERNEL_CLUSTER_Z = 13,
    FATINSPECT_KERNEL_NEEDS_CLUSTER = 14 /**< 1 if every launch must use clusters. */
} fatinspect_property;

/** Gets the mangled name. The result lives as long as `kernel`. */
FATINSPECT_API const char *fatinspect_kernel_name(const fatinspect_kernel *kernel);
/**
 * Gets the name as it is written in C++. libiberty demangles names of any length. You get the
 * mangled name if FATINSPECT_DEMANGLE was not given, or if demangling fails. The result lives as
 * long as `kernel`.
 */
FATINSPECT_API const char *fatinspect_kernel_demangled(const fatinspect_kernel *kernel);
/**
 * Gets the qualified name without template arguments or parameters, such as "marlin::Marlin". This
 * also works if demangling fails. The result lives as long as `kernel`.
 */
FATINSPECT_API const char *fatinspect_kernel_family(const fatinspect_kernel *kernel);
/** Gets the image that contains the kernel. The result lives as long as `kernel`. */
FATINSPECT_API const fatinspect_image *fatinspect_kernel_image(const fatinspect_kernel *kernel);
/** Gets a property. Returns -1 if the image does not state it. */
FATINSPECT_API int64_t fatinspect_kernel_property(const fatinspect_kernel *kernel,
                                                  fatinspect_property property);
/**
 * Gets the offset and the size of a parameter in the argument block. Returns false if `index` is
 * past the end.
 */
FATINSPECT_API bool fatinspect_kernel_parameter(const fatinspect_kernel *kernel, size_t index,
                                                uint32_t *offset, uint32_t *size);
/**
 * Returns true if the kernel seems to be a stub. A stub writes no shared or global memory. It also
 * either traps in every launch, or does write memory for another arch. This is a heuristic.
 *
 * In PTX, and in machine code from Volta on, the instructions are read. A call of any function
 * except printf() and assert() counts as a write. In a `-G` build, a store to a local variable also
 * counts.
 *
 * Older machine code is judged by its size. A stub has at most 512 bytes. For another arch, the
 * same kernel must have at least 2,048 bytes, and be twenty times as large. Old code shows that
 * newer code is a stub only if the old code is larger.
 */
FATINSPECT_API bool fatinspect_kernel_is_stub(const fatinspect_kernel *kernel);
/**
 * Gets a symbol that the kernel needs and its image does not define, or NULL. The result lives as
 * long as `kernel`.
 */
FATINSPECT_API const char *fatinspect_kernel_unresolved(const fatinspect_kernel *kernel);
/**
 * Gets the answer for the kernel with this name on device number `device`. The result lives as long
 * as `kernel`.
 */
FATINSPECT_API const fatinspect_answer *fatinspect_kernel_answer(const fatinspect_kernel *kernel,
                                                                 size_t device);
/**
 * Gets the most threads in a block of the kernel with this name, on device number `device`. The
 * value is what the driver reports: it depends on the registers and the launch bound. A required
 * block size (.reqntid) does not lower it.
 *
 * Returns -1 unless the device has finished machine code for the kernel. For PTX and relocatable
 * code, the driver decides the registers later.
 *
 * Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_kernel_max_threads(const fatinspect_kernel *kernel,
                                                     size_t device);
/**
 * Gets how many blocks of fatinspect_kernel_max_threads() threads fit on one multiprocessor.
 * Returns -1 if that function does. Dynamic shared memory is not counted, because the host code
 * chooses it.
 *
 * Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_kernel_blocks_per_sm(const fatinspect_kernel *kernel,
                                                       size_t device);
/** Estimates the kernel's bytes in the file, as its share of the image's stored size. Since 1.1. */
FATINSPECT_API uint64_t fatinspect_kernel_stored_size(const fatinspect_kernel *kernel);
/**
 * Returns true for exactly one kernel of each name in a catalog. That is the copy that device
 * number `device` would run. If the device runs no copy, it is the first copy.
 */
FATINSPECT_API bool fatinspect_kernel_is_primary(const fatinspect_kernel *kernel, size_t device);
/**
 * Like fatinspect_kernel_is_primary(), but a kernel that is in several fatbins of one device link
 * gives true only once. Use it to count each kernel of a file once. Since 1.1.
 */
FATINSPECT_API bool fatinspect_kernel_counts(const fatinspect_kernel *kernel, size_t device);
/**
 * Returns true if the mangled or the demangled name contains `pattern`. Upper and lower case are
 * the same. `*`, `?` and `[...]` work as in the shell.
 */
FATINSPECT_API bool fatinspect_kernel_matches(const fatinspect_kernel *kernel, const char *pattern);

FATINSPECT_END_C

#endif
