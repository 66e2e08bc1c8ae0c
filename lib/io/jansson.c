#include "io/jansson.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static struct jansson lib;

static void load(void)
{
#if LINK_JANSSON
#define FIND(name) lib.name = json_##name;
    JANSSON_FUNCTIONS(FIND)
#else
    void *handle = dlopen("libjansson.so.4", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&(*(void **)&lib.name = dlsym(handle, "json_" #name))
    if (!(handle JANSSON_FUNCTIONS(FIND)))
        snprintf(lib.problem, sizeof lib.problem, "%s", dlerror());
#endif
}

const struct jansson *fatinspect_jansson(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &lib;
}
