/* Drivers, as people type or paste them. */
#pragma once

#include "core/target/release.h"

/* Leaves `driver` as it was on failure. */
bool fatinspect_driver_parse(const char *text, struct driver *driver, fatinspect_error **error);
