/* Memory for the tools, which end with a message when there is none. */
#pragma once

#include "common/label.h"

#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory. */
void *allocate(size_t count, size_t size);
char *copy_text(const char *text, size_t length);
/* Like label_of(), for a text of any length. Free the result. */
PRINTF_LIKE(1, 2) char *text_of(const char *format, ...);
/* Returns `items` with room for one more than `count`. */
void *grow(void *items, size_t count, size_t size);

/* A stream that collects what is written to it. Once it is closed, free `text`. */
struct memory_stream {
    FILE *out;
    char *text;
    size_t size;
};

/* The struct must not move while it is open. */
void memory_stream_open(struct memory_stream *stream);
void memory_stream_close(struct memory_stream *stream);
