/* Parses a driver version as people type or paste it: "535.104.05", "12.4", "JetPack 6.2". */
#pragma once

#include "core/target/release.h"

/* Leaves `driver` as it was on failure. */
bool fatinspect_driver_parse(const char *text, struct driver *driver, fatinspect_error **error);
