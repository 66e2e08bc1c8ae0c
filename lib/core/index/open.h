/* Opens one binary, and builds its index. */
#pragma once

#include "core/index/file.h"

/* A file with nothing in it yet. `options` are resolved. NULL only if memory ran out. */
fatinspect_file *fatinspect_file_new(const char *path, const fatinspect_options *options,
                                     fatinspect_error **error);
/* Reads the index from `source`. A failure becomes the file's own error. */
void fatinspect_file_read(fatinspect_file *file, const struct source *source);
/* Takes over `cause`, names the file in it, and drops all that was read. */
void fatinspect_file_fail(fatinspect_file *file, fatinspect_error *cause);
