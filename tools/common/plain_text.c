#include "common/plain_text.h"

#include "common/memory.h"

#include <string.h>

bool is_plain(const char *text)
{
    const char *end = text + strlen(text);
    for (size_t length = 1; length; text += length) {
        text += skip_simple_text(text, (size_t)(end - text));
        length = printable_length(text);
    }
    return !*text;
}

char *plain_copy(const char *text)
{
    char *copy = allocate(strlen(text) + 1, strlen("\\xNN"));
    for (char *end = copy; *text;) {
        size_t length = printable_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    return copy;
}
