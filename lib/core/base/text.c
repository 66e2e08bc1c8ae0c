#include "core/base/text.h"

#include "core/base/array.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(2, 0) static void add(struct text *text, const char *format, va_list arguments)
{
    if (text->length + 1 >= text->size)
        return;
    int added = vsnprintf(text->data + text->length, text->size - text->length, format, arguments);
    if (added > 0)
        text->length = MIN(text->length + (size_t)added, text->size - 1);
}

void fatinspect_text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(text, format, arguments);
    va_end(arguments);
}

void fatinspect_text_join(struct text *text, const char *separator, const char *format, ...)
{
    if (text->length)
        fatinspect_text_add(text, "%s", separator);
    va_list arguments;
    va_start(arguments, format);
    add(text, format, arguments);
    va_end(arguments);
}

struct words fatinspect_words(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words.s, sizeof words.s, format, arguments);
    va_end(arguments);
    return words;
}

struct label fatinspect_size_text(uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    struct label label;
    if (bytes < 1000) {
        snprintf(label.s, sizeof label.s, "%" PRIu64 " B", bytes);
        return label;
    }
    /* In integers, so that the host program's locale cannot change the point. */
    size_t unit = 0;
    uint64_t tenth = 100;
    for (; bytes / tenth >= 9999 && unit + 1 < COUNT_OF(units); unit++)
        tenth *= 1000;
    uint64_t tenths = bytes / tenth + (bytes % tenth >= tenth / 2);
    snprintf(label.s, sizeof label.s, "%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10,
             units[unit]);
    return label;
}

char *fatinspect_size_in_words(uint64_t bytes, char *buffer, size_t size)
{
    snprintf(buffer, size, "%s", fatinspect_size_text(bytes).s);
    return buffer;
}

struct label fatinspect_count_text(uint64_t count, const char *noun)
{
    struct label label;
    snprintf(label.s, sizeof label.s, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
    return label;
}

size_t fatinspect_read_dotted(const char **text, unsigned *parts, size_t most)
{
    enum {
        MOST_DIGITS = 6
    };
    size_t count = 0;
    for (const char *at = *text; count < most && is_digit(*at); at++) {
        unsigned value = 0;
        for (int digits = 0; digits < MOST_DIGITS && is_digit(*at); digits++)
            value = value * 10 + (unsigned)(*at++ - '0');
        parts[count++] = value;
        *text = at;
        if (*at != '.')
            break;
    }
    return count;
}

/* FNV-1a */
uint64_t fatinspect_hash(const void *data, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash | 1;
}

static double read_decimal(const char **text)
{
    double number = 0;
    double scale = 1;
    for (; is_digit(**text); ++*text)
        number = 10 * number + (**text - '0');
    if (**text == '.')
        for (++*text; is_digit(**text); ++*text)
            number += (scale /= 10) * (**text - '0');
    *text += strspn(*text, " ");
    return number;
}

bool fatinspect_size_from_words(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "kmgt";
    if (!is_digit(*text))
        return false;
    double size = read_decimal(&text);
    const char *prefix = *text ? strchr(prefixes, lower(*text)) : NULL;
    if (prefix) {
        bool is_binary = lower(*++text) == 'i';
        text += is_binary;
        for (const char *step = prefixes; step <= prefix; step++)
            size *= is_binary ? 1024 : 1000;
    }
    if (text[lower(*text) == 'b'] || size > 1e18)
        return false;
    *bytes = (uint64_t)(size + 0.5);
    return true;
}

bool fatinspect_read_percentage(const char *text, double *percent)
{
    bool has_digit = is_digit(*text);
    *percent = read_decimal(&text);
    return has_digit && equal(text, "%") && *percent < 1e6;
}

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-=/:,"

struct words fatinspect_quoted(const char *word)
{
    struct words quoted;
    struct text text = text_in(quoted.s, sizeof quoted.s);
    const char *quote = *word && !word[strspn(word, PLAIN)] ? "" : "'";
    fatinspect_text_add(&text, "%s", quote);
    for (; *word; word++)
        fatinspect_text_add(&text, "%s%c", *word == '\'' ? "'\\'" : "", *word);
    fatinspect_text_add(&text, "%s", quote);
    /* A word that was cut short could leave its quote open. */
    return text.length < FATINSPECT_TEXT_SIZE / 2 ? quoted : fatinspect_words("PATH");
}
