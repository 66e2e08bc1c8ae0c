#include "core/base/map.h"

#include <search.h>
#include <string.h>

struct map_entry {
    const char *key;
    void *value;
};

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

static struct map_entry *entry_of(const struct map *map, const char *key)
{
    struct map_entry **found = tfind(&(struct map_entry){key}, &map->tree, compare_entries);
    return found ? *found : NULL;
}

void *fatinspect_map_find(const struct map *map, const char *key)
{
    const struct map_entry *entry = entry_of(map, key);
    return entry ? entry->value : NULL;
}

void **fatinspect_map_slot(struct map *map, const char *key, fatinspect_error **error)
{
    struct map_entry *entry = entry_of(map, key);
    if (entry)
        return &entry->value;
    entry = fatinspect_arena_alloc(&map->entries, 1, sizeof *entry, error);
    if (!entry || !(entry->key = fatinspect_arena_copy(&map->entries, key, error)) ||
        !allocated(tsearch(entry, &map->tree, compare_entries), error))
        return NULL;
    return &entry->value;
}

bool fatinspect_map_set(struct map *map, const char *key, void *value, fatinspect_error **error)
{
    void **slot = fatinspect_map_slot(map, key, error);
    if (slot)
        *slot = value;
    return slot != NULL;
}

void fatinspect_map_release(struct map *map)
{
    tdestroy(map->tree, fatinspect_arena_keep);
    fatinspect_arena_release(&map->entries);
    *map = (struct map){0};
}
