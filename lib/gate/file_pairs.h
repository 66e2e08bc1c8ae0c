/* Which file of one release is which of another. */
#pragma once

#include "gate/kernel_changes.h"

typedef ARRAY(struct file_pair) file_pairs;

/* Adds the files with GPU code, in the order of their names. One that could not be read, and its
 * partner, are left out. Only `before`, `after` and `origin` are set. */
bool fatinspect_pair_files(const fatinspect_scan *before, const fatinspect_scan *after,
                           file_pairs *pairs, fatinspect_error **error);
