/* Opening one binary, and what is known of it as a whole. */
#ifndef FATINSPECT_FILE_H
#define FATINSPECT_FILE_H

#include "error.h"
#include "options.h"

FATINSPECT_BEGIN_C

/** One binary: host ELF or PE, a fatbin, a cubin or PTX. For packages and folders, see scans. */
typedef struct fatinspect_file fatinspect_file;
/** The unit that the driver loads: the same code for several targets. */
typedef struct fatinspect_fatbin fatinspect_fatbin;
/** One entry of a fatbin: the code for one target. */
typedef struct fatinspect_image fatinspect_image;

typedef enum fatinspect_format {
    FATINSPECT_FORMAT_UNKNOWN = 0,
    FATINSPECT_FORMAT_ELF = 1,        /**< A library or executable. */
    FATINSPECT_FORMAT_ELF_OBJECT = 2, /**< Not yet linked. */
    FATINSPECT_FORMAT_PE = 3,
    FATINSPECT_FORMAT_COFF_OBJECT = 4, /**< Not yet linked. */
    FATINSPECT_FORMAT_FATBIN = 5,
    FATINSPECT_FORMAT_CUBIN = 6,
    FATINSPECT_FORMAT_PTX = 7
} fatinspect_format;

/**
 * Indexes a binary, recognised by its content. A file that opens has the status FATINSPECT_OK or
 * FATINSPECT_NO_GPU_CODE; one that is damaged, unsupported or over a limit fails.
 */
FATINSPECT_API fatinspect_file *
fatinspect_file_open(const char *path, const fatinspect_options *options, fatinspect_error **error);
/**
 * The same for a descriptor, which stays yours: a file is read whole and keeps its position, and a
 * pipe is read to its end. `name` stands for the path in results, and may be NULL.
 */
FATINSPECT_API fatinspect_file *fatinspect_file_open_fd(int fd, const char *name,
                                                        const fatinspect_options *options,
                                                        fatinspect_error **error);
/** The same for memory, which is never written, and must stay as it is until the file closes. */
FATINSPECT_API fatinspect_file *fatinspect_file_open_memory(const void *data, size_t size,
                                                            const char *name,
                                                            const fatinspect_options *options,
                                                            fatinspect_error **error);

/**
 * Fills `buffer` with the `size` bytes at `offset`, which always lie within the file. Returns 0, or
 * an errno value such as EIO. Like pread(), it is called on whichever thread needs the bytes:
 * several at once, if `jobs` is above 1 or if you share the file between threads. Since 1.1.
 */
typedef int (*fatinspect_read_fn)(uint64_t offset, void *buffer, size_t size, void *data);

/**
 * The same as fatinspect_file_open() for `size` bytes that your function reads, such as from an
 * object store. It is called until the file closes, and must always give the same bytes. Since 1.1.
 */
FATINSPECT_API fatinspect_file *fatinspect_file_open_callback(fatinspect_read_fn read, void *data,
                                                              uint64_t size, const char *name,
                                                              const fatinspect_options *options,
                                                              fatinspect_error **error);
/** Closes a file, and frees its fatbins and images. Not for the files of a scan. */
FATINSPECT_API void fatinspect_file_close(fatinspect_file *file);

/** The path as given. A member of a package reads "pkg.whl!torch/lib/libtorch_cuda.so". */
FATINSPECT_API const char *fatinspect_file_path(const fatinspect_file *file);
/** FATINSPECT_OK, FATINSPECT_NO_GPU_CODE, or the code of fatinspect_file_error(). */
FATINSPECT_API fatinspect_status fatinspect_file_status(const fatinspect_file *file);
/** Why a file in a scan could not be read, or NULL. Such a file shows no fatbins. */
FATINSPECT_API const fatinspect_error *fatinspect_file_error(const fatinspect_file *file);
/** What kind of binary it is, judged by its content. */
FATINSPECT_API fatinspect_format fatinspect_file_format(const fatinspect_file *file);
/** A stable name, such as "elf-object". */
FATINSPECT_API const char *fatinspect_format_name(fatinspect_format format);
/** The host processor, such as "x86-64", or NULL for a file with no host code. */
FATINSPECT_API const char *fatinspect_file_machine(const fatinspect_file *file);
/**
 * "AMD" or "SYCL" if it holds such GPU code, which is not judged; else NULL. The status
 * FATINSPECT_NO_GPU_CODE speaks of NVIDIA's alone. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_file_other_gpu_code(const fatinspect_file *file);
/** If it, or objects in it, were slimmed: the GPUs, as in "sm_80, sm_90". Else NULL. Since 1.1. */
FATINSPECT_API const char *fatinspect_file_slimmed_for(const fatinspect_file *file);
/** Its size in bytes. For a member of a package, the size once unpacked. */
FATINSPECT_API uint64_t fatinspect_file_size(const fatinspect_file *file);
/** How many fatbins it has. A bare cubin or PTX file has one, with one image. */
FATINSPECT_API size_t fatinspect_file_fatbin_count(const fatinspect_file *file);
/** One of its fatbins, in file order. */
FATINSPECT_API const fatinspect_fatbin *fatinspect_file_fatbin(const fatinspect_file *file,
                                                               size_t index);
/** Finds the newest CUDA toolkit that built code in the file, from the fronts of its cubins. */
FATINSPECT_API bool fatinspect_file_toolkit(const fatinspect_file *file, unsigned *version,
                                            fatinspect_error **error);
/**
 * The same, but of more than 16 cubins that would have to be decoded, only the smallest is.
 * `*is_exact` is false if a cubin that was not read may be newer. Since 1.1.
 */
FATINSPECT_API bool fatinspect_file_quick_toolkit(const fatinspect_file *file, unsigned *version,
                                                  bool *is_exact, fatinspect_error **error);
/** Decodes and parses every cubin and PTX image, and fails at the first damaged one. */
FATINSPECT_API bool fatinspect_file_verify(const fatinspect_file *file, fatinspect_error **error);

FATINSPECT_END_C

#endif
