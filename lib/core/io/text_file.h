/* Reads a text file that people edit, such as a policy, a baseline or a fleet. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/bytes.h"

/* A string to free, in UTF-8 and without the byte order mark that tells its encoding. */
char *fatinspect_text_of(struct bytes bytes, fatinspect_error **error);
/* The same for a file, which may be a pipe, or "-" for standard input. Errors do not name it. */
char *fatinspect_read_text_file(const char *path, uint64_t largest, fatinspect_error **error);
