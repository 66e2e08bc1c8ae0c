/*
 * Decompresses a zstd frame that is stored among other data, with no header that gives its sizes.
 */
#pragma once

#include "core/io/source.h"

#define ZSTD_FRAME_MAGIC "\x28\xb5\x2f\xfd"

/* All zero is empty; release it with free(frame.expanded.data). */
struct zstd_frame {
    struct buffer expanded; /* with a NUL after `size` bytes */
    size_t size;
    uint64_t stored_size;
};

/*
 * Expands the frame at the start of `source`. It calls the frame unsupported if `is_wanted` refuses
 * its first bytes. After a failure, the sizes say how far it came.
 */
bool fatinspect_zstd_frame_expand(const struct source *source, uint64_t limit,
                                  bool (*is_wanted)(struct bytes start), struct zstd_frame *frame,
                                  fatinspect_error **error);
