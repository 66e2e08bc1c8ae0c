/* Macros for arrays of a fixed size, and for arrays that grow. */
#pragma once

#include "fatinspect.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NAME_IN(names, value) ((size_t)(value) < COUNT_OF(names) ? (names)[value] : "unknown")

/* A growing array. All zero is empty; free(array.items) releases it. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

/* Returns `items`, moved if need be so that one more fits; on failure, as they were. */
void *fatinspect_array_grow(void *items, size_t count, size_t *capacity, size_t item_size,
                            fatinspect_error **error);

/* Appends a value, and is false if memory ran out. */
#define PUSH(array, value, error)                                                                  \
    ((array).items = fatinspect_array_grow((array).items, (array).count, &(array).capacity,        \
                                           sizeof(__typeof__(*(array).items)), error),             \
     (array).count < (array).capacity && ((array).items[(array).count++] = (value), true))

/* Frees an array, and leaves it empty. */
#define CLEAR(array)                                                                               \
    (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)

/* Runs `item`, a pointer, over an array. */
#define FOR_EACH(item, array)                                                                      \
    for (__typeof__ (&*(array).items)(item) = (array).items;                                       \
         (item) && (item) < (array).items + (array).count; (item)++)

#define SORT(array, compare)                                                                       \
    ((array).count > 1                                                                             \
         ? qsort((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare)        \
         : (void)0)

/* -1, 0 or 1, for the functions that qsort() calls. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Orders an array of strings. */
int fatinspect_compare_strings(const void *a, const void *b);
/* Sorts strings, and moves one of each to the front. Returns how many those are. */
size_t fatinspect_sort_distinct(const char **strings, size_t count);
