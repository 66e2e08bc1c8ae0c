/* A bounded view of untrusted bytes. No read through it can leave the view. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* The one check of an offset and a size, safe from overflow. */
static inline bool range_fits(uint64_t offset, uint64_t size, uint64_t total)
{
    return offset <= total && size <= total - offset;
}

static inline bool bytes_slice(struct bytes whole, uint64_t offset, uint64_t size,
                               struct bytes *part)
{
    if (!range_fits(offset, size, whole.size))
        return false;
    *part = (struct bytes){size ? whole.data + offset : whole.data, (size_t)size};
    return true;
}

/* Takes `size` bytes off the front of `rest`, which stays as it is on failure. */
static inline bool bytes_take(struct bytes *rest, uint64_t size, struct bytes *taken)
{
    return bytes_slice(*rest, 0, size, taken) && bytes_slice(*rest, size, rest->size - size, rest);
}

/* A little-endian integer; 0 if it lies outside the view. */
static inline uint64_t bytes_integer(struct bytes view, uint64_t offset, size_t width)
{
    uint64_t value = 0;
    if (view.data && range_fits(offset, width, view.size))
        memcpy(&value, view.data + offset, width);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

static inline uint8_t u8_at(struct bytes view, uint64_t offset)
{
    return (uint8_t)bytes_integer(view, offset, 1);
}

static inline uint16_t u16_at(struct bytes view, uint64_t offset)
{
    return (uint16_t)bytes_integer(view, offset, 2);
}

static inline uint32_t u32_at(struct bytes view, uint64_t offset)
{
    return (uint32_t)bytes_integer(view, offset, 4);
}

static inline uint64_t u64_at(struct bytes view, uint64_t offset)
{
    return bytes_integer(view, offset, 8);
}

/* Stores a little-endian integer. */
static inline void put_integer(uint8_t *at, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static inline bool bytes_match(struct bytes view, uint64_t offset, const void *wanted, size_t size)
{
    return range_fits(offset, size, view.size) && memcmp(view.data + offset, wanted, size) == 0;
}

/* Orders views as strcmp() orders strings. */
static inline int bytes_order(struct bytes a, struct bytes b)
{
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

#define HAS_LITERAL(view, offset, literal) bytes_match(view, offset, literal, sizeof(literal) - 1)

/* The bytes from `offset` to the next NUL, or to the end of the view. */
static inline struct bytes string_at(struct bytes view, uint64_t offset)
{
    if (offset >= view.size)
        return (struct bytes){(const uint8_t *)"", 0};
    const uint8_t *start = view.data + offset;
    return (struct bytes){start, strnlen((const char *)start, view.size - (size_t)offset)};
}
