/* Finds the GPU code in one range of a file. */
#pragma once

#include "core/index/file.h"

/* Reads fatbins with only padding between them or, for the embedded role, searches other data. */
bool fatinspect_region_read(fatinspect_file *file, struct region region, fatinspect_error **error);
/* Reads all regions of a host binary, in file order. */
bool fatinspect_regions_read(fatinspect_file *file, fatinspect_error **error);
/* Reads a file that is one cubin or one PTX text. */
bool fatinspect_bare_file_read(fatinspect_file *file, fatinspect_error **error);
