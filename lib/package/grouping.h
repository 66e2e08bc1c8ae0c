/*
 * Groups the files of a scan into packages. It uses the records of pip and conda, or else the
 * paths.
 */
#pragma once

#include "core/kernel/bundle.h"
#include "tree/folder.h"

/*
 * Notes the package of each of these files that a record lists. They lie in `outer`, whose files
 * `root` shows; both are NULL for files on the disk.
 */
bool fatinspect_find_packages(fatinspect_file *const *files, size_t count,
                              const fatinspect_package *outer, const struct root *root,
                              const fatinspect_options *options, fatinspect_error **error);
/* `listed` is the input that the file came from, or NULL. */
bool fatinspect_add_to_bundle(struct bundle_set *set, const struct listed *listed,
                              fatinspect_file *file, fatinspect_error **error);
/* The length of the start of a path that stands for its package in site-packages; or 0. */
size_t fatinspect_python_package_length(const char *path);
