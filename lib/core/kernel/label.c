#include "core/kernel/label.h"

#include "core/base/array.h"
#include "core/base/text.h"
#include "core/index/known_libraries.h"

#include <stdlib.h>

static bool word_ends_at(const char *text, size_t at)
{
    return !text[at] || text[at] == '_' || text[at] == ':' ||
           (lower(text[at]) != text[at] && lower(text[at - 1]) == text[at - 1]);
}

/* As strstr() for "::", which takes long to start on names as short as these. */
static const char *find_separator(const char *at)
{
    while ((at = strchr(at, ':')) && at[1] != ':')
        at++;
    return at;
}

struct bytes fatinspect_family_stem(const char *family)
{
    const char *outer = find_separator(family);
    const char *inner = outer ? find_separator(outer + 2) : NULL;
    size_t length = strspn(family, "_");
    if (outer)
        length = (size_t)((inner ? inner : outer) - family);
    else if (family[length])
        while (!word_ends_at(family, ++length))
            continue;
    return (struct bytes){(const uint8_t *)family, length};
}

static int compare_by_stem(const void *a, const void *b)
{
    return bytes_order(fatinspect_family_stem(*(const char *const *)a),
                       fatinspect_family_stem(*(const char *const *)b));
}

struct bytes fatinspect_main_stem(const char **families, size_t count)
{
    qsort(families, count, sizeof *families, compare_by_stem);
    size_t best = 0;
    size_t best_weight = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_by_stem(&families[start], &families[end]) == 0)
            end++;
        size_t weight = (end - start) * (fatinspect_is_helper_kernel(families[start]) ? 1 : 2);
        if (weight > best_weight) {
            best = start;
            best_weight = weight;
        }
    }
    return fatinspect_family_stem(families[best]);
}

const char *fatinspect_stem_label(struct bytes stem, const char *const *families, size_t count,
                                  struct arena *arena, fatinspect_error **error)
{
    const struct known_library *library = fatinspect_library_of_stem(stem);
    if (library)
        return library->name;

    const char *first = (const char *)stem.data; /* the whole family that the stem came from */
    size_t common = strlen(first);
    bool all_equal = true;
    for (size_t i = 0; i < count; i++) {
        if (bytes_order(stem, fatinspect_family_stem(families[i])) != 0)
            continue;
        size_t same = 0;
        while (same < common && first[same] == families[i][same])
            same++;
        common = same;
        all_equal &= equal(first, families[i]);
    }
    while (!all_equal && common > stem.size && first[common - 1] != '_' &&
           first[common - 1] != ':' && !word_ends_at(first, common))
        common--;
    return fatinspect_arena_printf(arena, error, "%.*s%s", (int)common, first,
                                   all_equal ? "" : "*");
}
