#include "core/base/buffer.h"

#include "core/base/error.h"

#include <stdlib.h>

bool fatinspect_buffer_reserve(struct buffer *buffer, uint64_t size, fatinspect_error **error)
{
    if (size < buffer->capacity)
        return true;
    /* A large block grows in place, and so keeps the pages that it has already been given. */
    uint8_t *larger =
        allocated(size < SIZE_MAX / 2 ? realloc(buffer->data, (size_t)size + 1) : NULL, error);
    if (larger)
        *buffer = (struct buffer){larger, (size_t)size + 1};
    return larger != NULL;
}
