#include "core/index/target_set.h"

static size_t place_of(const struct target_set *set, struct target target)
{
    size_t at = 0;
    while (at < set->count && fatinspect_target_order(set->items[at], target) < 0)
        at++;
    return at;
}

bool fatinspect_target_set_has(const struct target_set *set, struct target target)
{
    size_t at = place_of(set, target);
    return at < set->count && fatinspect_target_order(set->items[at], target) == 0;
}

void fatinspect_target_set_add(struct target_set *set, struct target target)
{
    if (fatinspect_target_set_has(set, target))
        return;
    if (set->count == COUNT_OF(set->items)) {
        set->overflowed = true;
        return;
    }
    size_t at = place_of(set, target);
    memmove(set->items + at + 1, set->items + at, (set->count++ - at) * sizeof target);
    set->items[at] = target;
}

void fatinspect_target_set_add_fatbin(struct target_set *set, const fatinspect_fatbin *fatbin)
{
    for (size_t i = 0; i < fatbin->image_count; i++)
        fatinspect_target_set_add(set, fatbin->images[i].target);
}

struct target_set fatinspect_targets_of_file(const fatinspect_file *file, unsigned roles)
{
    struct target_set set = {0};
    FOR_EACH (fatbin, file->fatbins)
        if (roles >> fatbin->role & 1)
            fatinspect_target_set_add_fatbin(&set, fatbin);
    return set;
}

void fatinspect_target_set_write(const struct target_set *set, struct text *text)
{
    enum {
        MOST_SHOWN = 24
    };
    for (size_t i = 0; i < MIN(set->count, (size_t)MOST_SHOWN); i++)
        fatinspect_text_add(text, "%s%s", i ? ", " : "", fatinspect_target_text(set->items[i]).s);
    if (set->count > MOST_SHOWN)
        fatinspect_text_add(text, " and more");
}

uint64_t fatinspect_targets_hash(const fatinspect_fatbin *fatbin)
{
    struct target_set set = {0};
    fatinspect_target_set_add_fatbin(&set, fatbin);
    uint64_t hash = 0;
    for (size_t i = 0; i < set.count; i++) {
        unsigned fields[] = {set.items[i].kind, set.items[i].arch, (uint8_t)set.items[i].suffix};
        hash += fatinspect_hash(fields, sizeof fields);
    }
    return hash;
}
