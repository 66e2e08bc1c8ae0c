/* Pairs the items of two lists one to one. Several keys are tried, one after another. */
#pragma once

#include "core/base/arena.h"
#include "core/base/text.h"

#define UNPAIRED SIZE_MAX

struct pairing {
    size_t counts[2];
    /* For each item, the index of its partner in the other list, or UNPAIRED. */
    size_t *partners[2];
};

/* Writes the key of an item of list 0 or 1. False if it has none. */
typedef bool (*pairing_key_fn)(const void *data, int list, size_t index, struct text *key);

/* Starts with no pairs. */
bool fatinspect_pairing_start(struct pairing *pairing, size_t first_count, size_t second_count,
                              struct arena *arena, fatinspect_error **error);
/* Pairs those that are still unpaired and have equal keys; several with one key, in their order. */
bool fatinspect_pair_by(struct pairing *pairing, pairing_key_fn key_of, const void *data,
                        fatinspect_error **error);

static inline void pair_up(struct pairing *pairing, size_t first, size_t second)
{
    pairing->partners[0][first] = second;
    pairing->partners[1][second] = first;
}
