/* Shortens long kernel names, and keeps the parts in which they differ from each other. */
#pragma once

#include "render/page.h"

/* All zero is empty. */
struct name_set {
    const char **names;
    size_t *shared; /* how much of each name's start the one before it has too */
    size_t count;
};

/* The name must outlive the set. */
void name_set_add(struct name_set *set, const char *name);
/* Call it once, after the last name has been added. */
void name_set_finish(struct name_set *set);
void name_set_release(struct name_set *set);

/* Every kernel returns void, so that says nothing. */
const char *without_void(const char *demangled);
/* Prints a name as the end of a line, in about `room` columns, as in "gemm<...half...128...". */
void print_short_name(struct page *page, const struct name_set *set, const char *name, int room);
