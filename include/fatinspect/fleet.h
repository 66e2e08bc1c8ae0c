/* Fleets: the GPUs and drivers of many machines. Since 1.1. */
#ifndef FATINSPECT_FLEET_H
#define FATINSPECT_FLEET_H

#include "device.h"

FATINSPECT_BEGIN_C

/**
 * A list of devices, in the order in which they first appear. Equal lines give one device.
 * Since 1.1.
 */
typedef struct fatinspect_fleet fatinspect_fleet;

/**
 * Reads a file with the output of `nvidia-smi --query-gpu=name,driver_version --format=csv`, from
 * any number of machines.
 * - If the file has a heading, it may have other columns too.
 * - A column "compute_cap" is used where a GPU's name is not known. It must agree with a known
 *   name.
 * - A line may start with "HOST: ", as pdsh prints it.
 * - The separator may also be a semicolon or a tab, as a spreadsheet saves it.
 * - There may be up to 1,024 different devices.
 *
 * The call fails if a line is not understood.
 *
 * Returns NULL on failure. Free the result with fatinspect_fleet_free(). Since 1.1.
 */
FATINSPECT_API fatinspect_fleet *fatinspect_fleet_open(const char *path, fatinspect_error **error);
/** Frees a fleet and its devices. Accepts NULL. Since 1.1. */
FATINSPECT_API void fatinspect_fleet_free(fatinspect_fleet *fleet);
/**
 * Gets one device. Returns NULL if `index` is past the end. The result lives as long as `fleet`.
 * Since 1.1.
 */
FATINSPECT_API const fatinspect_device *fatinspect_fleet_device(const fatinspect_fleet *fleet,
                                                                size_t index);
/**
 * Counts the lines of the fleet file that gave this device. A copy of the device has the same
 * count. Returns 0 if the device is not from a fleet. Since 1.1.
 */
FATINSPECT_API size_t fatinspect_device_fleet_count(const fatinspect_device *device);

FATINSPECT_END_C

#endif
