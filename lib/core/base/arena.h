/* An arena: many small allocations that are released together. A zeroed arena is empty. */
#pragma once

#include "core/base/error.h"

struct arena {
    struct arena_block *blocks;
    size_t left;  /* free bytes at the front of the first block */
    size_t total; /* bytes handed out so far */
};

/* Returns zeroed memory for `count` items, aligned for any of our types. */
void *fatinspect_arena_alloc(struct arena *arena, size_t count, size_t size,
                             fatinspect_error **error);
/* Copies `length` bytes, and ends them with a NUL. */
char *fatinspect_arena_string(struct arena *arena, const void *text, size_t length,
                              fatinspect_error **error);
char *fatinspect_arena_copy(struct arena *arena, const char *text, fatinspect_error **error);
PRINTF_LIKE(3, 4)
char *fatinspect_arena_printf(struct arena *arena, fatinspect_error **error, const char *format,
                              ...);
/* Takes over all that `other` has handed out, and leaves it empty. */
void fatinspect_arena_adopt(struct arena *arena, struct arena *other);
void fatinspect_arena_release(struct arena *arena);
/* Does nothing: for tdestroy() on a tree whose keys live in an arena. */
void fatinspect_arena_keep(void *key);
