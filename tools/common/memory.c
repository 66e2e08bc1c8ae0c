#include "common/memory.h"

#include "common/program.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void *or_die(void *memory)
{
    if (!memory)
        die_without_memory();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return or_die(calloc(count ? count : 1, size));
}

char *copy_text(const char *text, size_t length)
{
    return or_die(strndup(text, length));
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_die(length < 0 ? NULL : text);
}

void *grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* room doubles at each power of two */
    return full ? or_die(reallocarray(items, count ? 2 * count : 1, size)) : items;
}

void memory_stream_open(struct memory_stream *stream)
{
    *stream = (struct memory_stream){0};
    stream->out = or_die(open_memstream(&stream->text, &stream->size));
}

void memory_stream_close(struct memory_stream *stream)
{
    if (ferror(stream->out) | fclose(stream->out))
        die_without_memory();
}
