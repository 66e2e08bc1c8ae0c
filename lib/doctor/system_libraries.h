/* The libraries that the system offers to every program: those in ld.so.cache and ld.so.conf. */
#pragma once

#include "doctor/diagnosis.h"

/* Release it with fatinspect_system_libraries_release(), also after a failure. */
struct system_libraries {
    struct contents cache;
    ARRAY(const char *) configured; /* the folders of a container's ld.so.conf */
};

bool fatinspect_system_libraries_read(struct system_libraries *system, struct diagnosis *diagnosis);
void fatinspect_system_libraries_release(struct system_libraries *system);
/* The next path that the cache has for `name`, from entry `*index` on. NULL after the last. */
const char *fatinspect_next_cached_library(const struct contents *cache, const char *name,
                                           uint64_t *index);
