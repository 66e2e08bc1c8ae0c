#include "core/base/arena.h"

#include "core/base/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = sizeof(uint64_t),
    SMALLEST_BLOCK = 256,
    LARGEST_BLOCK = 64 * 1024
};

struct arena_block {
    struct arena_block *next;
    uint64_t memory[];
};

static bool add_block(struct arena *arena, size_t needed, fatinspect_error **error)
{
    size_t size = MAX(needed, MIN(arena->total + SMALLEST_BLOCK, (size_t)LARGEST_BLOCK));
    struct arena_block *block = allocated(calloc(1, sizeof *block + size), error);
    if (!block)
        return false;
    block->next = arena->blocks;
    arena->blocks = block;
    arena->left = size;
    return true;
}

void *fatinspect_arena_alloc(struct arena *arena, size_t count, size_t size,
                             fatinspect_error **error)
{
    if (size && count > SIZE_MAX / 2 / size)
        return allocated(NULL, error);
    size_t needed = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if ((!arena->blocks || needed > arena->left) && !add_block(arena, needed, error))
        return NULL;
    arena->left -= needed;
    arena->total += needed;
    return (char *)arena->blocks->memory + arena->left;
}

char *fatinspect_arena_string(struct arena *arena, const void *text, size_t length,
                              fatinspect_error **error)
{
    char *copy = fatinspect_arena_alloc(arena, length + 1, 1, error);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *fatinspect_arena_copy(struct arena *arena, const char *text, fatinspect_error **error)
{
    return fatinspect_arena_string(arena, text, strlen(text), error);
}

char *fatinspect_arena_printf(struct arena *arena, fatinspect_error **error, const char *format,
                              ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? allocated(NULL, error)
                            : fatinspect_arena_alloc(arena, (size_t)length + 1, 1, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void fatinspect_arena_release(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (struct arena){0};
}

void fatinspect_arena_keep(void *key)
{
    (void)key;
}

void fatinspect_arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &other->blocks;
    if (!*end)
        return;
    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    *arena = (struct arena){other->blocks, other->left, arena->total + other->total};
    *other = (struct arena){0};
}
