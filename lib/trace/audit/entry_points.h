/* Intercepts each way to get the address of a driver function, and returns a thunk instead. */
#pragma once

#include "trace/audit/thunks.h"

/* The hook for a symbol of the driver, or for a name as cuGetProcAddress() takes it; or NULL. */
const struct hook *driver_hook(const char *name);
/* The same for the shared CUDA runtime, and for the C library. */
const struct hook *runtime_hook(const char *name);
const struct hook *c_library_hook(const char *name);
