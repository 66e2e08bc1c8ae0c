#include "core/base/optional_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static bool load(struct optional_library *library)
{
    void *handle = library->symbols->linked ? NULL : dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    library->was_opened = handle || library->symbols->linked;
    for (const struct optional_symbol *it = library->symbols; library->was_opened && it->name;
         it++) {
        void *found = handle ? dlsym(handle, it->name) : NULL;
        if (handle && !found && !it->may_be_absent)
            return false;
        memcpy(it->slot, handle ? (const void *)&found : (const void *)&it->linked, sizeof found);
    }
    return library->was_opened;
}

const char *fatinspect_load_library(struct optional_library *library)
{
    if (!library->was_tried) {
        pthread_mutex_lock(&library->lock);
        if (!library->was_tried && !load(library))
            snprintf(library->problem, sizeof library->problem, "%s", dlerror());
        library->was_tried = true;
        pthread_mutex_unlock(&library->lock);
    }
    return *library->problem ? library->problem : NULL;
}
