/* Builds text in a buffer of a fixed size. Also has small string helpers. */
#pragma once

#include "core/base/error.h"

#include <string.h>

/* What does not fit is cut off. */
struct text {
    char *data;
    size_t size, length;
};

static inline struct text text_in(char *buffer, size_t size)
{
    if (size)
        buffer[0] = '\0';
    return (struct text){buffer, size, 0};
}

PRINTF_LIKE(2, 3) void fatinspect_text_add(struct text *text, const char *format, ...);
/* Adds `separator` first, unless the text is empty. */
PRINTF_LIKE(3, 4)
void fatinspect_text_join(struct text *text, const char *separator, const char *format, ...);

#define SENTENCE(text, ...) fatinspect_text_join(text, " ", __VA_ARGS__)

/* A short string returned by value, for use as `size_text(n).s` in a call. */
struct label {
    char s[64];
};

/* A longer one, such as a sentence or a key. */
struct words {
    char s[4096];
};

/* What does not fit is cut off. */
PRINTF_LIKE(1, 2) struct words fatinspect_words(const char *format, ...);
/* As one word for a shell. A very long one becomes "PATH". */
struct words fatinspect_quoted(const char *word);

/* Such as "1.5 MB". */
struct label fatinspect_size_text(uint64_t bytes);
/* Such as "1 kernel" or "88 kernels". */
struct label fatinspect_count_text(uint64_t count, const char *noun);

/* Reads one such as "2.5%". */
bool fatinspect_read_percentage(const char *text, double *percent);

/* Never 0. */
uint64_t fatinspect_hash(const void *data, size_t size);

/* Reads up to `most` numbers joined by dots, and moves `*text` past them. Returns how many. */
size_t fatinspect_read_dotted(const char **text, unsigned *parts, size_t most);

static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* `prefixes` ends with NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return true;
    return false;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && equal(text + length - strlen(suffix), suffix);
}

static inline const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Unlike <ctype.h>, these do not follow the host program's locale. */
static inline bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

#define UTF8_BOM "\xef\xbb\xbf"

static inline const char *after_bom(const char *text)
{
    return text + (starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0);
}
