/* Loads and starts libcuda.so.1, and explains why if that fails. */
#pragma once

#include "core/base/path.h"
#include "core/cuda/driver_api.h"
#include "core/target/device.h"

/* The started driver. The first call decides for the whole process, as cuInit() does. */
const struct driver_api *fatinspect_driver_api(fatinspect_error **error);

/* What libcuda can report before CUDA is started. */
struct idle_driver {
    unsigned cuda;
    struct path path; /* with no links in it */
};

/* Loads libcuda, but does not start it. False if that fails, or if CUDA has been started. */
bool fatinspect_driver_is_idle(struct idle_driver *driver);
/* Whether loading it has shown that there is no libcuda. */
bool fatinspect_driver_is_absent(void);
/* The JIT switches in this process's environment. */
unsigned fatinspect_own_jit_switches(void);

/* Fails, and says why, unless `number` is that of one of so many GPUs. */
bool fatinspect_has_device(int number, int count, fatinspect_error **error);
/* These three start the driver. The count is 0 on failure. */
int fatinspect_driver_count(fatinspect_error **error);
bool fatinspect_driver_describe(int number, fatinspect_device *device, fatinspect_error **error);
/* The handle of a local GPU. */
bool fatinspect_driver_device(int number, CUdevice *device, fatinspect_error **error);

/* True for success; else fails with FATINSPECT_CUDA_FAILED and says that `what` failed. */
bool fatinspect_driver_check(CUresult result, const char *what, fatinspect_error **error);
