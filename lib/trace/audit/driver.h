/* The driver calls that the audit module makes itself. They do not change the program's results. */
#pragma once

#include "trace/audit/log.h"

#include <link.h>

/* Each is NULL if the driver lacks it. Handles are given as numbers. */
extern struct driver_functions {
    int (*cuDriverGetVersion)(int *version);
    int (*cuDeviceGetCount)(int *count);
    int (*cuDeviceGetName)(char *name, int size, int device);
    int (*cuDeviceGetAttribute)(int *value, unsigned attribute, int device);
    int (*cuCtxGetDevice)(int *device);
    int (*cuCtxGetCurrent)(uintptr_t *context);
    int (*cuCtxRecordEvent)(uintptr_t context, uintptr_t event);
    int (*cuEventCreate)(uintptr_t *event, unsigned flags);
    int (*cuEventQuery)(uintptr_t event);
    int (*cuFuncGetName)(const char **name, uintptr_t function);
    int (*cuKernelGetName)(const char **name, uintptr_t kernel);
    int (*cuModuleGetFunctionCount)(unsigned *count, uintptr_t module);
    int (*cuLibraryGetKernelCount)(unsigned *count, uintptr_t library);
    int (*cuFuncGetModule)(uintptr_t *module, uintptr_t function);
    int (*cuStreamIsCapturing)(uintptr_t stream, int *status);
    int (*cuGraphGetNodes)(uintptr_t graph, uintptr_t *nodes, size_t *count);
    int (*cuGraphNodeGetType)(uintptr_t node, int *type);
    int (*cuGraphKernelNodeGetParams)(uintptr_t node, void *parameters);
    int (*cuGraphKernelNodeGetParams_v2)(uintptr_t node, void *parameters);
    int (*cuGraphChildGraphNodeGetGraph)(uintptr_t node, uintptr_t *graph);
} driver;

void driver_found(const struct link_map *library);
/* The program's own C library, which knows the variables as they are now. Ours does not. */
void c_library_found(const struct link_map *library);
const char *program_variable(const char *name);
/* NULL if the program's C library lacks it. */
void *program_function(const char *name);
void at_exit_of_program(void (*handler)(void *));

/* The entry for the GPU of this thread's context; 0 if that cannot be told. */
entry_id current_gpu(void);
/* Whether the process sees GPUs of more than one kind, as far as current_gpu() has found. */
extern atomic_bool gpus_differ;
/* How many streams are being captured into graphs; never too few. */
extern atomic_int captures;
