#include "core/io/text_file.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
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
    return true;
}

char *fatinspect_text_of(struct bytes bytes, fatinspect_error **error)
{
    bool is_wide = HAS_LITERAL(bytes, 0, "\xff\xfe") || HAS_LITERAL(bytes, 0, "\xfe\xff");
    size_t room = 2 * bytes.size;
    char *text = allocated(calloc(room + 1, 1), error);
    char *end = text;
    if (text && is_wide) {
        iconv_t decoder = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)decoder != -1) {
            iconv(decoder, (char **)&bytes.data, &bytes.size, &end, &room);
            iconv_close(decoder);
        }
    } else if (text && bytes.size) {
        size_t mark = HAS_LITERAL(bytes, 0, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
        end = mempcpy(text, bytes.data + mark, bytes.size - mark);
    }
    if (!text || (text + strlen(text) == end && (!is_wide || !bytes.size)))
        return text;
    free(text);
    (void)DAMAGED(error, NO_OFFSET, "it is not text: it has a NUL byte, or invalid UTF-16");
    return NULL;
}

char *fatinspect_read_text_file(const char *path, uint64_t largest, fatinspect_error **error)
{
    struct buffer buffer = {0};
    size_t size = 0;
    int fd = open(equal(path, "-") ? "/dev/stdin" : path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = fd >= 0 ? read_to_end(fd, largest, &buffer, &size, error)
                      : FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot open");
    char *text = ok ? fatinspect_text_of((struct bytes){buffer.data, size}, error) : NULL;
    if (fd >= 0)
        close(fd);
    free(buffer.data);
    return text;
}
