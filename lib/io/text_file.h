/* A small file that people write, such as a policy. It may be a pipe. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

/* Sets `text` to all of it, with a NUL after it, in `buffer`. Errors do not name the path. */
bool fatinspect_read_text_file(const char *path, uint64_t largest, struct buffer *buffer,
                               struct bytes *text, fatinspect_error **error);
