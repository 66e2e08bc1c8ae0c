/* Finds a library by the same rules as glibc's dynamic loader, without loading it. */
#pragma once

#include "doctor/diagnosis.h"

struct preload {
    const struct binary *binary;
    const char *through, *entry;
};

/* Release it with fatinspect_loader_end(). */
struct loader {
    struct diagnosis *diagnosis;
    struct contents cache;          /* ld.so.cache */
    ARRAY(const char *) configs;    /* a container's ld.so.conf includes these files, */
    ARRAY(const char *) configured; /* and they name these folders */
    ARRAY(struct preload) preloads;
};

struct hit {
    struct path path;    /* empty if there is none */
    const char *through; /* such as "RUNPATH" */
    struct path entry;   /* the item of the user's variable that chose it, as it is written there */
    bool is_systems;     /* it was found in the cache, or in the system's folders */
};

/* Also adds the libraries that are preloaded to the diagnosis, and opens them. */
bool fatinspect_loader_begin(struct loader *loader, struct diagnosis *diagnosis);
void fatinspect_loader_end(struct loader *loader);

/* The whole search. With `user` NULL, that of the program itself. */
struct hit fatinspect_loader_find(struct loader *loader, struct binary *user, const char *name);
/* The search of only the paths that are built into `user` and into what loads it. */
struct hit fatinspect_loader_find_own(struct loader *loader, struct binary *user, const char *name);

/* The next path that the cache has for `name`, from entry `*index` on. NULL after the last. */
const char *fatinspect_next_cached_library(const struct contents *cache, const char *name,
                                           uint64_t *index);
