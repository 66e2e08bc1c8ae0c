/* Reads a fleet, the GPUs and drivers of many machines, from the CSV that nvidia-smi prints. */
#pragma once

#include "core/base/array.h"
#include "core/target/device.h"

struct fatinspect_fleet {
    ARRAY(fatinspect_device) devices;
};

/* Fills an empty fleet. It cuts `text` up. */
bool fatinspect_fleet_parse(char *text, fatinspect_fleet *fleet, fatinspect_error **error);
