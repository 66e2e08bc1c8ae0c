/* Loading and starting libcuda.so.1. */
#pragma once

#include "core/base/error.h"
#include "core/cuda/driver_api.h"

/* The started driver. The first call decides for the whole process, as cuInit() does. */
const struct driver_api *fatinspect_driver_api(fatinspect_error **error);
/* Whether there is no driver, or it shows no GPU; as opposed to a driver that is broken. */
bool fatinspect_machine_lacks_gpu(void);

/* The handle of a local GPU. */
bool fatinspect_driver_device(int number, CUdevice *device, fatinspect_error **error);

/* True for success; else fails with FATINSPECT_CUDA_FAILED and says that `what` failed. */
bool fatinspect_driver_check(CUresult result, const char *what, fatinspect_error **error);
