/*
 * Decides which characters are safe to print. The tools include this header too, so it uses nothing
 * else from the library.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Decodes the UTF-8 character at the start of `text`. Returns its length, or 0 if it is invalid. */
static inline size_t read_character(const char *text, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *point = bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] < 0x80;
    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point >= least[length] && *point <= 0x10ffff && !surrogate ? length : 0;
}

/* How many bytes at the start of `text` make one character that is safe to show; 0 if none do. */
static inline size_t printable_length(const char *text)
{
    uint32_t point;
    size_t length = read_character(text, &point);
    bool control =
        point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0xfffe || point == 0xffff;
    bool moves_text = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return control || moves_text ? 0 : length;
}

/*
 * Some bytes at the start of `text` that need no escaping in any format. Kernel names make up most
 * of the output, so this tests eight at a time, and leaves the rest to the caller.
 */
static inline size_t skip_simple_text(const char *text, size_t size)
{
    const uint64_t ones = UINT64_MAX / 255;
    size_t length = 0;
    for (uint64_t word; size - length >= sizeof word; length += sizeof word) {
        memcpy(&word, text + length, sizeof word);
        uint64_t high_bits = word | (word + ones) | (word - ones * ' ') |
                             ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        if (high_bits & ones * 0x80)
            break;
    }
    return length;
}
