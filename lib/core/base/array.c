#include "core/base/array.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>

void *fatinspect_array_grow(void *items, size_t count, size_t *capacity, size_t item_size,
                            fatinspect_error **error)
{
    if (count < *capacity)
        return items;
    size_t wanted = count ? 2 * count : 8;
    void *moved = allocated(reallocarray(items, wanted, item_size), error);
    if (!moved)
        return items;
    *capacity = wanted;
    return moved;
}

int fatinspect_compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

size_t fatinspect_sort_distinct(const char **strings, size_t count)
{
    if (count > 1)
        qsort(strings, count, sizeof *strings, fatinspect_compare_strings);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (!distinct || strcmp(strings[i], strings[distinct - 1]) != 0)
            strings[distinct++] = strings[i];
    return distinct;
}
