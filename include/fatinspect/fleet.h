/* The GPUs and drivers of many machines. All of this is since 1.1. */
#ifndef FATINSPECT_FLEET_H
#define FATINSPECT_FLEET_H

#include "device.h"

FATINSPECT_BEGIN_C

/** Devices, in the order in which they first appear, with equal ones folded. Since 1.1. */
typedef struct fatinspect_fleet fatinspect_fleet;

/**
 * Reads what `nvidia-smi --query-gpu=name,driver_version --format=csv` printed on any number of
 * machines. With a heading, it may have other columns too, and a line may start with "HOST: ". A
 * line that is not understood is an error. Since 1.1.
 */
FATINSPECT_API fatinspect_fleet *fatinspect_fleet_open(const char *path, fatinspect_error **error);
/** Frees a fleet, and its devices. Since 1.1. */
FATINSPECT_API void fatinspect_fleet_free(fatinspect_fleet *fleet);
/** One of its devices. Since 1.1. */
FATINSPECT_API const fatinspect_device *fatinspect_fleet_device(const fatinspect_fleet *fleet,
                                                                size_t index);
/** How many lines of a fleet a device, or its copy, stands for; 0 if it is of none. Since 1.1. */
FATINSPECT_API size_t fatinspect_device_fleet_count(const fatinspect_device *device);

FATINSPECT_END_C

#endif
