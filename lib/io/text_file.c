#include "io/text_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool read_to_end(int fd, uint64_t largest, struct buffer *buffer, size_t *size,
                        fatinspect_error **error)
{
    enum {
        FIRST_STEP = 4096
    };
    for (ssize_t got = 1; got; *size += (size_t)got) {
        if (*size > largest)
            return FAIL(error, FATINSPECT_OVER_LIMIT, "it is larger than %s",
                        fatinspect_size_text(largest).s);
        if (*size + FIRST_STEP > buffer->capacity &&
            !fatinspect_buffer_reserve(buffer, 2 * *size + FIRST_STEP, error))
            return false;
        got = TEMP_FAILURE_RETRY(read(fd, buffer->data + *size, buffer->capacity - 1 - *size));
        if (got < 0)
            return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read");
    }
    buffer->data[*size] = '\0';
    return true;
}

bool fatinspect_read_text_file(const char *path, uint64_t largest, struct buffer *buffer,
                               struct bytes *text, fatinspect_error **error)
{
    size_t size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot open");
    bool ok = read_to_end(fd, largest, buffer, &size, error);
    close(fd);
    *text = (struct bytes){buffer->data, size};
    return ok;
}
