/* Many binaries at once: folders, packages and static archives. */
#ifndef FATINSPECT_SCAN_H
#define FATINSPECT_SCAN_H

#include "file.h"

FATINSPECT_BEGIN_C

/**
 * All binaries under some paths. Folders are walked in name order, and each file counts once
 * however it is linked. Members of packages that hold GPU code are kept in an unnamed file in
 * $TMPDIR, else /var/tmp, until the scan is freed.
 */
typedef struct fatinspect_scan fatinspect_scan;

/** Makes an empty scan. The options apply to all that is added to it. */
FATINSPECT_API fatinspect_scan *fatinspect_scan_new(const fatinspect_options *options,
                                                    fatinspect_error **error);
/**
 * Adds files, folders, packages and container images; "PATH:NAME" is one image among several. The
 * call succeeds even if an input cannot be read: that input appears as a file with a status and an
 * error, and the others are still read.
 */
FATINSPECT_API bool fatinspect_scan_add_paths(fatinspect_scan *scan, const char *const *paths,
                                              size_t count, fatinspect_error **error);
/** The same for a descriptor, which is used as by fatinspect_file_open_fd(). */
FATINSPECT_API bool fatinspect_scan_add_fd(fatinspect_scan *scan, int fd, const char *name,
                                           fatinspect_error **error);
/** The same for memory, which is used as by fatinspect_file_open_memory(). */
FATINSPECT_API bool fatinspect_scan_add_memory(fatinspect_scan *scan, const void *data, size_t size,
                                               const char *name, fatinspect_error **error);
/** The same for a read function, as in fatinspect_file_open_callback(). Since 1.1. */
FATINSPECT_API bool fatinspect_scan_add_callback(fatinspect_scan *scan, fatinspect_read_fn read,
                                                 void *data, uint64_t size, const char *name,
                                                 fatinspect_error **error);
/** Frees a scan, and closes its files. */
FATINSPECT_API void fatinspect_scan_free(fatinspect_scan *scan);

/** How many files it has, including those without GPU code and those with an error. */
FATINSPECT_API size_t fatinspect_scan_file_count(const fatinspect_scan *scan);
/** One of its files, in the order in which they were added. */
FATINSPECT_API const fatinspect_file *fatinspect_scan_file(const fatinspect_scan *scan,
                                                           size_t index);
/** How many files in folders and packages were no binaries, or were left out by a pattern. */
FATINSPECT_API size_t fatinspect_scan_other_count(const fatinspect_scan *scan);
/**
 * For a scan without CUDA code: writes "no GPU code", or words that name the AMD or SYCL code which
 * it has instead. Returns `buffer`. Since 1.2.
 */
FATINSPECT_API char *fatinspect_scan_no_code_text(const fatinspect_scan *scan, char *buffer,
                                                  size_t size);
/**
 * A line for each thing that was skipped and is no failure, such as a FIFO, a dangling link, or a
 * data archive among installed files that cannot be unpacked. First comes a line for each include
 * pattern that has matched nothing so far.
 */
FATINSPECT_API const char *fatinspect_scan_warning(const fatinspect_scan *scan, size_t index);

/** A wheel, tarball, static archive or the like, whose members a scan read. Since 1.1. */
typedef struct fatinspect_package fatinspect_package;

/** The package that a file is a member of, or NULL. Since 1.1. */
FATINSPECT_API const fatinspect_package *fatinspect_file_parent(const fatinspect_file *file);
/** A file's name within its parent, such as "torch/lib/libtorch_cuda.so", or NULL. Since 1.1. */
FATINSPECT_API const char *fatinspect_file_member(const fatinspect_file *file);
/** A package's path, in the form of fatinspect_file_path(). Since 1.1. */
FATINSPECT_API const char *fatinspect_package_path(const fatinspect_package *package);
/** The package that this one is a member of, or NULL. Since 1.1. */
FATINSPECT_API const fatinspect_package *
fatinspect_package_parent(const fatinspect_package *package);
/** A package's name within its parent, or NULL. Since 1.1. */
FATINSPECT_API const char *fatinspect_package_member(const fatinspect_package *package);

FATINSPECT_END_C

#endif
