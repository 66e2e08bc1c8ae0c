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

struct bytes fatinspect_family_stem(const char *family)
{
    const char *outer = strstr(family, "::");
    const char *inner = outer ? strstr(outer + 2, "::") : NULL;
    size_t length = strspn(family, "_");
    if (outer)
        length = (size_t)((inner ? inner : outer) - family);
    else if (family[length])
        while (!word_ends_at(family, ++length))
            continue;
    return (struct bytes){(const uint8_t *)family, length};
}

static int compare_stems(const void *a, const void *b)
{
    return bytes_order(*(const struct bytes *)a, *(const struct bytes *)b);
}

bool fatinspect_main_stem(const char **families, size_t count, struct bytes *stem,
                          fatinspect_error **error)
{
    struct bytes *stems = allocated(calloc(count, sizeof *stems), error);
    if (!stems)
        return false;
    for (size_t i = 0; i < count; i++)
        stems[i] = fatinspect_family_stem(families[i]);
    qsort(stems, count, sizeof *stems, compare_stems);
    size_t best_weight = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (; end < count && bytes_order(stems[start], stems[end]) == 0; end++)
            families[end] = (const char *)stems[end].data; /* a stem starts its family */
        size_t weight = (end - start) * (fatinspect_is_helper_kernel(families[start]) ? 1 : 2);
        if (weight > best_weight) {
            *stem = stems[start];
            best_weight = weight;
        }
    }
    free(stems);
    return true;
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
