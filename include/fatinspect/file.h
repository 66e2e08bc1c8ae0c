/* Files: open one binary, and read its general properties. */
#ifndef FATINSPECT_FILE_H
#define FATINSPECT_FILE_H

#include "error.h"
#include "options.h"

FATINSPECT_BEGIN_C

/**
 * One binary: a host ELF or PE file, a fatbin, a cubin or PTX. For packages and folders, see
 * scan.h.
 */
typedef struct fatinspect_file fatinspect_file;
/** The unit that the driver loads. It contains the same code for several targets. */
typedef struct fatinspect_fatbin fatinspect_fatbin;
/** One entry of a fatbin: the code for one target. */
typedef struct fatinspect_image fatinspect_image;

/** The kind of a binary. */
typedef enum fatinspect_format {
    FATINSPECT_FORMAT_UNKNOWN = 0,
    FATINSPECT_FORMAT_ELF = 1,         /**< A library or executable. */
    FATINSPECT_FORMAT_ELF_OBJECT = 2,  /**< An object that is not yet linked. */
    FATINSPECT_FORMAT_PE = 3,          /**< A Windows library or executable. */
    FATINSPECT_FORMAT_COFF_OBJECT = 4, /**< A Windows object that is not yet linked. */
    FATINSPECT_FORMAT_FATBIN = 5,
    FATINSPECT_FORMAT_CUBIN = 6,
    FATINSPECT_FORMAT_PTX = 7
} fatinspect_format;

/**
 * Opens a binary, and lists its fatbins. The format is recognised by the content, not by the name.
 * `options` may be NULL.
 *
 * An open file has the status FATINSPECT_OK or FATINSPECT_NO_GPU_CODE. The call fails if the file
 * is unreadable, damaged, unsupported or over a limit.
 *
 * Returns NULL on failure. Free the result with fatinspect_file_close().
 */
FATINSPECT_API fatinspect_file *
fatinspect_file_open(const char *path, const fatinspect_options *options, fatinspect_error **error);
/**
 * Like fatinspect_file_open(), for a file descriptor. You still own `fd`. A regular file is read
 * from its start, and its position does not change. A pipe is read to its end. `name` is shown as
 * the path in results, and may be NULL.
 *
 * Returns NULL on failure. Free the result with fatinspect_file_close().
 */
FATINSPECT_API fatinspect_file *fatinspect_file_open_fd(int fd, const char *name,
                                                        const fatinspect_options *options,
                                                        fatinspect_error **error);
/**
 * Like fatinspect_file_open(), for bytes in memory. The library never writes to `data`. Keep `data`
 * valid and unchanged until you close the file. Returns NULL on failure. Free the result with
 * fatinspect_file_close().
 */
FATINSPECT_API fatinspect_file *fatinspect_file_open_memory(const void *data, size_t size,
                                                            const char *name,
                                                            const fatinspect_options *options,
                                                            fatinspect_error **error);

/**
 * Your function that reads a file. It fills `buffer` with the `size` bytes at `offset`. That range
 * is always inside the file. Return 0, or an errno value such as EIO.
 *
 * The function is called on the thread that needs the bytes. Several threads can call it at once if
 * `jobs` is above 1, or if you share the file between threads. Since 1.1.
 */
typedef int (*fatinspect_read_fn)(uint64_t offset, void *buffer, size_t size, void *data);

/**
 * Like fatinspect_file_open(), for `size` bytes that your function reads, for example from an
 * object store. The library calls `read` until you close the file. `read` must always give the same
 * bytes.
 *
 * Returns NULL on failure. Free the result with fatinspect_file_close(). Since 1.1.
 */
FATINSPECT_API fatinspect_file *fatinspect_file_open_callback(fatinspect_read_fn read, void *data,
                                                              uint64_t size, const char *name,
                                                              const fatinspect_options *options,
                                                              fatinspect_error **error);
/**
 * Closes a file, and frees its fatbins and images. Do not call this for the files of a scan.
 * Accepts NULL.
 */
FATINSPECT_API void fatinspect_file_close(fatinspect_file *file);

/**
 * Gets the path as you gave it. For a member of a package, the path has the form
 * "pkg.whl!torch/lib/libtorch_cuda.so". The result lives as long as `file`.
 */
FATINSPECT_API const char *fatinspect_file_path(const fatinspect_file *file);
/** Returns FATINSPECT_OK, FATINSPECT_NO_GPU_CODE, or the code of fatinspect_file_error(). */
FATINSPECT_API fatinspect_status fatinspect_file_status(const fatinspect_file *file);
/**
 * Gets the reason why a file of a scan could not be read, or NULL. A file with an error has no
 * fatbins. The result lives as long as `file`.
 */
FATINSPECT_API const fatinspect_error *fatinspect_file_error(const fatinspect_file *file);
/** Gets the kind of the binary. */
FATINSPECT_API fatinspect_format fatinspect_file_format(const fatinspect_file *file);
/** Gets the stable name of a format, such as "elf-object". The string is static. */
FATINSPECT_API const char *fatinspect_format_name(fatinspect_format format);
/**
 * Gets the host processor, such as "x86-64". Returns NULL if the file has no host code. The result
 * lives as long as `file`.
 */
FATINSPECT_API const char *fatinspect_file_machine(const fatinspect_file *file);
/**
 * Returns "AMD" or "SYCL" if the file has such GPU code, and otherwise NULL. That code is not
 * judged. The status FATINSPECT_NO_GPU_CODE is only about NVIDIA code. The result lives as long as
 * `file`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_file_other_gpu_code(const fatinspect_file *file);
/**
 * Gets the GPUs that the file, or objects in the file, were slimmed for, such as "sm_80, sm_90".
 * Returns NULL if nothing was slimmed. The result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_file_slimmed_for(const fatinspect_file *file);
/** Gets the size of the file in bytes. For a member of a package, this is the unpacked size. */
FATINSPECT_API uint64_t fatinspect_file_size(const fatinspect_file *file);
/** Counts the fatbins. A cubin file or a PTX file counts as one fatbin with one image. */
FATINSPECT_API size_t fatinspect_file_fatbin_count(const fatinspect_file *file);
/**
 * Gets one fatbin, in file order. Returns NULL if `index` is past the end. The result lives as long
 * as `file`.
 */
FATINSPECT_API const fatinspect_fatbin *fatinspect_file_fatbin(const fatinspect_file *file,
                                                               size_t index);
/**
 * Finds the version of the newest CUDA toolkit that built code in the file. Only the first bytes of
 * each cubin are normally decoded. Cubins that precompiling added do not count, because they say
 * nothing about the CUDA runtime that the file was linked with. Returns false on failure.
 */
FATINSPECT_API bool fatinspect_file_toolkit(const fatinspect_file *file, unsigned *version,
                                            fatinspect_error **error);
/**
 * Like fatinspect_file_toolkit(), but faster. If more than 16 cubins would have to be decoded, only
 * the smallest is decoded. `*is_exact` is false if a cubin that was not read may be newer. Returns
 * false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_file_quick_toolkit(const fatinspect_file *file, unsigned *version,
                                                  bool *is_exact, fatinspect_error **error);
/**
 * Decodes and parses every cubin and PTX image. The call fails at the first damaged image. Returns
 * false on failure.
 */
FATINSPECT_API bool fatinspect_file_verify(const fatinspect_file *file, fatinspect_error **error);

FATINSPECT_END_C

#endif
