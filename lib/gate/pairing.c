#include "gate/pairing.h"

#include "core/base/array.h"

#include <limits.h>
#include <stdlib.h>

struct keyed {
    const char *key;
    size_t index;
};

typedef ARRAY(struct keyed) keyed_list;

bool fatinspect_pairing_start(struct pairing *pairing, size_t first_count, size_t second_count,
                              struct arena *arena, fatinspect_error **error)
{
    *pairing = (struct pairing){{first_count, second_count}};
    for (int list = 0; list < 2; list++) {
        size_t count = pairing->counts[list];
        pairing->partners[list] = fatinspect_arena_alloc(arena, count + 1, sizeof(size_t), error);
        if (!pairing->partners[list])
            return false;
        for (size_t i = 0; i < count; i++)
            pairing->partners[list][i] = UNPAIRED;
    }
    return true;
}

static int compare_keyed(const void *first, const void *second)
{
    const struct keyed *a = first;
    const struct keyed *b = second;
    int order = strcmp(a->key, b->key);
    return order ? order : ORDER(a->index, b->index);
}

bool fatinspect_pair_by(struct pairing *pairing, pairing_key_fn key_of, const void *data,
                        fatinspect_error **error)
{
    struct arena arena = {0};
    keyed_list lists[2] = {{0}, {0}};
    bool ok = true;
    for (int list = 0; list < 2; list++) {
        for (size_t i = 0; ok && i < pairing->counts[list]; i++) {
            char buffer[2 * PATH_MAX];
            struct text key = text_in(buffer, sizeof buffer);
            if (pairing->partners[list][i] != UNPAIRED || !key_of(data, list, i, &key))
                continue;
            struct keyed keyed = {fatinspect_arena_copy(&arena, buffer, error), i};
            ok = keyed.key && PUSH(lists[list], keyed, error);
        }
        SORT(lists[list], compare_keyed);
    }
    for (size_t i = 0, j = 0; ok && i < lists[0].count && j < lists[1].count;) {
        int order = strcmp(lists[0].items[i].key, lists[1].items[j].key);
        if (!order)
            pair_up(pairing, lists[0].items[i].index, lists[1].items[j].index);
        i += order <= 0;
        j += order >= 0;
    }
    free(lists[0].items);
    free(lists[1].items);
    fatinspect_arena_release(&arena);
    return ok;
}
