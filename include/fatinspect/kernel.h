/* Kernels: their names, their resources, and whether each one runs. */
#ifndef FATINSPECT_KERNEL_H
#define FATINSPECT_KERNEL_H

#include "answer.h"

FATINSPECT_BEGIN_C

/** One kernel in one image. */
typedef struct fatinspect_kernel fatinspect_kernel;
/** The kernels that a walk read in one fatbin. */
typedef struct fatinspect_catalog fatinspect_catalog;

/** Receives a catalog, which with its kernels is valid during the call. Return false to stop. */
typedef bool (*fatinspect_catalog_fn)(const fatinspect_catalog *catalog, void *data);

/**
 * Hands over a catalog for each fatbin, in file order, holding only a few in memory at a time.
 *
 * With no devices it lists every cubin and PTX image. With devices it lists the images that they
 * choose, one image of each fatbin where they choose none, and each other image that has a kernel
 * which those lack.
 *
 * A damaged image does not end the walk: see fatinspect_catalog_error().
 */
FATINSPECT_API bool fatinspect_file_walk_kernels(const fatinspect_file *file,
                                                 const fatinspect_device *const *devices,
                                                 size_t device_count, unsigned flags,
                                                 fatinspect_catalog_fn receive, void *data,
                                                 fatinspect_error **error);
/** Reads the same for one fatbin, into a catalog that is yours. */
FATINSPECT_API fatinspect_catalog *
fatinspect_fatbin_kernels(const fatinspect_fatbin *fatbin, const fatinspect_device *const *devices,
                          size_t device_count, unsigned flags, fatinspect_error **error);
/** Frees a catalog from fatinspect_fatbin_kernels(), and its kernels. */
FATINSPECT_API void fatinspect_catalog_free(fatinspect_catalog *catalog);

/** The fatbin whose kernels it lists. */
FATINSPECT_API const fatinspect_fatbin *
fatinspect_catalog_fatbin(const fatinspect_catalog *catalog);
/** Whether the catalog lists the kernels of the image with this index. */
FATINSPECT_API bool fatinspect_catalog_has_image(const fatinspect_catalog *catalog, size_t image);
/**
 * The kernels of one image, in the order of their names. In a slimmed file, `image` may also be the
 * fatbin's image count: a catalog with devices then gives the kernels that only removed images had.
 * These have nothing but their names, and their image has the target "removed". Since 1.2.
 */
FATINSPECT_API const fatinspect_kernel *fatinspect_catalog_kernel(const fatinspect_catalog *catalog,
                                                                  size_t image, size_t index);
/** Why an image that was to be listed could not be read, or NULL. */
FATINSPECT_API const fatinspect_error *fatinspect_catalog_error(const fatinspect_catalog *catalog,
                                                                size_t image);
/** The fatbin's answer for the device with this index. */
FATINSPECT_API const fatinspect_answer *fatinspect_catalog_answer(const fatinspect_catalog *catalog,
                                                                  size_t device);
/**
 * Whether all images were compared, so that no kernel which a chosen one lacks went unseen. False
 * only if an image is damaged, or the fatbin has more than 64.
 */
FATINSPECT_API bool fatinspect_catalog_is_complete(const fatinspect_catalog *catalog);
/**
 * How many PTX images of over 128 KiB were not read, since a cubin that was compiled from each was
 * compared in its place. Under FATINSPECT_DEEP there are none. Since 1.1.
 */
FATINSPECT_API size_t fatinspect_catalog_unread_ptx(const fatinspect_catalog *catalog);

/** Sizes are in bytes, and equal what `cuobjdump -res-usage` prints. */
typedef enum fatinspect_property {
    FATINSPECT_KERNEL_CODE_SIZE = 0, /**< In PTX: the size of its text. */
    FATINSPECT_KERNEL_REGISTERS = 1,
    FATINSPECT_KERNEL_SHARED = 2,   /**< Static shared memory. In PTX: what its body declares. */
    FATINSPECT_KERNEL_LOCAL = 3,    /**< In PTX: what its body declares. */
    FATINSPECT_KERNEL_STACK = 4,    /**< As the cubin states it, which may leave out recursion. */
    FATINSPECT_KERNEL_CONSTANT = 5, /**< Its own constant banks together. */
    FATINSPECT_KERNEL_PARAMETER_SIZE = 6,
    FATINSPECT_KERNEL_MAX_THREADS = 7, /**< Its launch bound. */
    FATINSPECT_KERNEL_BLOCK_X = 8,     /**< The block size that it requires. */
    FATINSPECT_KERNEL_BLOCK_Y = 9,
    FATINSPECT_KERNEL_BLOCK_Z = 10,
    FATINSPECT_KERNEL_CLUSTER_X = 11, /**< The cluster size that it requires. */
    FATINSPECT_KERNEL_CLUSTER_Y = 12,
    FATINSPECT_KERNEL_CLUSTER_Z = 13,
    FATINSPECT_KERNEL_NEEDS_CLUSTER = 14 /**< 1 if every launch must be one of clusters. */
} fatinspect_property;

/** The mangled name. */
FATINSPECT_API const char *fatinspect_kernel_name(const fatinspect_kernel *kernel);
/** The name as C++ writes it. The mangled one without FATINSPECT_DEMANGLE, or if that fails. */
FATINSPECT_API const char *fatinspect_kernel_demangled(const fatinspect_kernel *kernel);
/** The qualified name without template arguments or parameters, such as "marlin::Marlin". */
FATINSPECT_API const char *fatinspect_kernel_family(const fatinspect_kernel *kernel);
/** The image that holds it. */
FATINSPECT_API const fatinspect_image *fatinspect_kernel_image(const fatinspect_kernel *kernel);
/** A property, or -1 where the image does not give it. */
FATINSPECT_API int64_t fatinspect_kernel_property(const fatinspect_kernel *kernel,
                                                  fatinspect_property property);
/** Gives the place of a parameter in the argument block. False past the last one. */
FATINSPECT_API bool fatinspect_kernel_parameter(const fatinspect_kernel *kernel, size_t index,
                                                uint32_t *offset, uint32_t *size);
/** A heuristic: its body writes nothing, and either always traps or is real for another arch. */
FATINSPECT_API bool fatinspect_kernel_is_stub(const fatinspect_kernel *kernel);
/** A symbol that it needs and its image does not define, or NULL. */
FATINSPECT_API const char *fatinspect_kernel_unresolved(const fatinspect_kernel *kernel);
/** Whether the kernel of this name runs on the device with this index. */
FATINSPECT_API const fatinspect_answer *fatinspect_kernel_answer(const fatinspect_kernel *kernel,
                                                                 size_t device);
/**
 * The most threads in a block of the kernel of this name on the device with this index, as the
 * driver reports it: by its registers and its launch bound. -1 unless the device has finished
 * machine code for it. Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_kernel_max_threads(const fatinspect_kernel *kernel,
                                                     size_t device);
/**
 * How many such blocks fit on one multiprocessor, or -1 likewise. The dynamic shared memory that
 * the host code asks for is not seen. Since 1.1.
 */
FATINSPECT_API int64_t fatinspect_kernel_blocks_per_sm(const fatinspect_kernel *kernel,
                                                       size_t device);
/** An estimate of its bytes in the file: its share of its image as that is stored. Since 1.1. */
FATINSPECT_API uint64_t fatinspect_kernel_stored_size(const fatinspect_kernel *kernel);
/**
 * True for just one kernel of each name in a catalog: the one that the device would run or, if it
 * has none, the first.
 */
FATINSPECT_API bool fatinspect_kernel_is_primary(const fatinspect_kernel *kernel, size_t device);
/**
 * The same, but of the copies that the fatbins of one device link hold, true only for the one that
 * counts. Use it to count each kernel of a file once. Since 1.1.
 */
FATINSPECT_API bool fatinspect_kernel_counts(const fatinspect_kernel *kernel, size_t device);
/**
 * Whether the mangled or the demangled name contains `pattern`, in any case. `*`, `?` and `[...]`
 * work as in the shell.
 */
FATINSPECT_API bool fatinspect_kernel_matches(const fatinspect_kernel *kernel, const char *pattern);

FATINSPECT_END_C

#endif
