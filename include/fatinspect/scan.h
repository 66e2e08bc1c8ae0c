/* Scans: read many binaries at once, from folders, packages and container images. */
#ifndef FATINSPECT_SCAN_H
#define FATINSPECT_SCAN_H

#include "file.h"

FATINSPECT_BEGIN_C

/**
 * All binaries under some paths. Folders are read in name order. A file with several links counts
 * once. Members of packages that have GPU code are kept in an unnamed temporary file until you free
 * the scan. That file is in $TMPDIR, or otherwise in /var/tmp.
 */
typedef struct fatinspect_scan fatinspect_scan;

/**
 * Creates an empty scan. `options` apply to everything that you add, and may be NULL. Returns NULL
 * on failure. Free the result with fatinspect_scan_free().
 */
FATINSPECT_API fatinspect_scan *fatinspect_scan_new(const fatinspect_options *options,
                                                    fatinspect_error **error);
/**
 * Adds files, folders, packages and container images. If a path has several container images,
 * "PATH:NAME" selects one.
 *
 * The call succeeds even if an input cannot be read. That input appears as a file with an error,
 * and the other inputs are still read. So check fatinspect_file_error() for each file.
 *
 * Returns false on failure.
 */
FATINSPECT_API bool fatinspect_scan_add_paths(fatinspect_scan *scan, const char *const *paths,
                                              size_t count, fatinspect_error **error);
/**
 * Like fatinspect_scan_add_paths(), for a file descriptor. See fatinspect_file_open_fd(). Returns
 * false on failure.
 */
FATINSPECT_API bool fatinspect_scan_add_fd(fatinspect_scan *scan, int fd, const char *name,
                                           fatinspect_error **error);
/**
 * Like fatinspect_scan_add_paths(), for bytes in memory. See fatinspect_file_open_memory(). Returns
 * false on failure.
 */
FATINSPECT_API bool fatinspect_scan_add_memory(fatinspect_scan *scan, const void *data, size_t size,
                                               const char *name, fatinspect_error **error);
/**
 * Like fatinspect_scan_add_paths(), for your read function. See fatinspect_file_open_callback().
 * Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_scan_add_callback(fatinspect_scan *scan, fatinspect_read_fn read,
                                                 void *data, uint64_t size, const char *name,
                                                 fatinspect_error **error);
/** Frees a scan, and closes its files. Accepts NULL. */
FATINSPECT_API void fatinspect_scan_free(fatinspect_scan *scan);

/** Counts the files, including files without GPU code and files with an error. */
FATINSPECT_API size_t fatinspect_scan_file_count(const fatinspect_scan *scan);
/**
 * Gets one file, in the order in which the files were added. Returns NULL if `index` is past the
 * end. The result lives as long as `scan`.
 */
FATINSPECT_API const fatinspect_file *fatinspect_scan_file(const fatinspect_scan *scan,
                                                           size_t index);
/** Counts the files in folders and packages that are not binaries, or that a pattern left out. */
FATINSPECT_API size_t fatinspect_scan_other_count(const fatinspect_scan *scan);
/**
 * For a scan without CUDA code, writes "no GPU code" to `buffer`. If the scan has AMD or SYCL code
 * instead, the text names that code. Returns `buffer`. Since 1.2.
 */
FATINSPECT_API char *fatinspect_scan_no_code_text(const fatinspect_scan *scan, char *buffer,
                                                  size_t size);
/**
 * Gets one line about something that was skipped, but is not a failure. Examples are a FIFO, a
 * broken link, and a data archive among installed files that cannot be unpacked. The first lines
 * name the `include` patterns that have matched nothing so far.
 *
 * Returns NULL if `index` is past the end. The result lives as long as `scan`.
 */
FATINSPECT_API const char *fatinspect_scan_warning(const fatinspect_scan *scan, size_t index);

/** A wheel, tarball, static archive or similar file, whose members a scan read. Since 1.1. */
typedef struct fatinspect_package fatinspect_package;

/**
 * Gets the package that contains the file, or NULL. The result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const fatinspect_package *fatinspect_file_parent(const fatinspect_file *file);
/**
 * Gets the name of the file inside its package, such as "torch/lib/libtorch_cuda.so", or NULL. The
 * result lives as long as `file`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_file_member(const fatinspect_file *file);
/**
 * Gets the path of a package, in the same form as fatinspect_file_path(). The result lives as long
 * as `package`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_package_path(const fatinspect_package *package);
/**
 * Gets the package that contains this package, or NULL. The result lives as long as `package`.
 * Since 1.1.
 */
FATINSPECT_API const fatinspect_package *
fatinspect_package_parent(const fatinspect_package *package);
/**
 * Gets the name of this package inside its parent package, or NULL. The result lives as long as
 * `package`. Since 1.1.
 */
FATINSPECT_API const char *fatinspect_package_member(const fatinspect_package *package);

FATINSPECT_END_C

#endif
