/* A block of memory that is reused, and grows when it must. */
#pragma once

#include "fatinspect.h"

/* All zero is empty; free(buffer.data) releases it. */
struct buffer {
    uint8_t *data;
    size_t capacity;
};

/* Makes room for `size` bytes and a NUL. What the buffer held stays. */
bool fatinspect_buffer_reserve(struct buffer *buffer, uint64_t size, fatinspect_error **error);
