/* A map from strings to pointers. A zeroed map is empty. */
#pragma once

#include "core/base/arena.h"

struct map {
    void *tree;
    struct arena entries;
};

/* NULL if nothing is stored under `key`. */
void *fatinspect_map_find(const struct map *map, const char *key);
/* The place of the value under a copy of `key`, which holds NULL at first. NULL on failure. */
void **fatinspect_map_slot(struct map *map, const char *key, fatinspect_error **error);
/* Stores `value` under a copy of `key`, in place of any that is there. */
bool fatinspect_map_set(struct map *map, const char *key, void *value, fatinspect_error **error);
void fatinspect_map_release(struct map *map);
