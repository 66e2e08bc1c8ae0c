#include "trace/audit/driver.h"

#include "trace/audit/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_GPUS = 64,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76
};

struct driver_functions driver;
atomic_bool gpus_differ;
atomic_int captures;

static char *(*get_variable)(const char *name) = getenv;
static const struct link_map *c_library;
static _Atomic entry_id gpus[MOST_GPUS];

void driver_found(const struct link_map *library)
{
#define FIND(name) *(void **)&driver.name = find_address(library, #name)
    FIND(cuDriverGetVersion);
    FIND(cuDeviceGetCount);
    FIND(cuDeviceGetName);
    FIND(cuDeviceGetAttribute);
    FIND(cuCtxGetDevice);
    FIND(cuCtxGetCurrent);
    FIND(cuCtxRecordEvent);
    FIND(cuEventCreate);
    FIND(cuEventQuery);
    FIND(cuFuncGetName);
    FIND(cuKernelGetName);
    FIND(cuModuleGetFunctionCount);
    FIND(cuLibraryGetKernelCount);
    FIND(cuFuncGetModule);
    FIND(cuStreamIsCapturing);
    FIND(cuGraphGetNodes);
    FIND(cuGraphNodeGetType);
    FIND(cuGraphKernelNodeGetParams);
    FIND(cuGraphKernelNodeGetParams_v2);
    FIND(cuGraphChildGraphNodeGetGraph);
}

void c_library_found(const struct link_map *library)
{
    c_library = library;
    void *address = program_function("getenv");
    if (address)
        *(void **)&get_variable = address;
}

void *program_function(const char *name)
{
    return c_library ? find_address(c_library, name) : NULL;
}

void at_exit_of_program(void (*handler)(void *))
{
    int (*add)(void (*)(void *), void *, void *);
    *(void **)&add = program_function("__cxa_atexit");
    if (add)
        add(handler, NULL, NULL);
}

const char *program_variable(const char *name)
{
    return get_variable(name);
}

static entry_id describe_gpu(int number)
{
    static const char *const switches[] = {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT",
                                           "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"};
    char text[512] = "";
    int major = 0;
    int minor = 0;
    int version = 0;
    if (driver.cuDeviceGetName(text, 255, number) ||
        driver.cuDeviceGetAttribute(&major, CAPABILITY_MAJOR, number) ||
        driver.cuDeviceGetAttribute(&minor, CAPABILITY_MINOR, number) ||
        driver.cuDriverGetVersion(&version))
        return 0;
    size_t size = strlen(text) + 1;
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        const char *value = program_variable(switches[i]);
        if (value)
            size += 1 + (size_t)snprintf(text + size, 64, "%s=%.16s", switches[i], value);
    }
    struct log_key key = {LOGGED_GPU, .code = version, .number = (uint64_t)major * 10};
    key.number += (uint64_t)minor;
    return log_entry_for(key, text, size);
}

/* The first is stored last, since it says that all are there. */
static void describe_gpus(void)
{
    int count = 0;
    if (!driver.cuDeviceGetCount || !driver.cuDeviceGetName || !driver.cuDeviceGetAttribute ||
        !driver.cuDriverGetVersion || driver.cuDeviceGetCount(&count) || !count)
        return;
    entry_id first = describe_gpu(0);
    for (int i = 1; i < count && i < MOST_GPUS; i++) {
        gpus[i] = describe_gpu(i);
        if (gpus[i] != first)
            gpus_differ = true;
    }
    gpus[0] = first;
}

entry_id current_gpu(void)
{
    int number = 0;
    if (!gpus[0])
        describe_gpus();
    if (gpus_differ && (!driver.cuCtxGetDevice || driver.cuCtxGetDevice(&number)))
        return 0;
    return number >= 0 && number < MOST_GPUS ? gpus[number] : 0;
}
