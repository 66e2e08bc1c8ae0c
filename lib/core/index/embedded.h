/* Searches ordinary data sections for GPU code. */
#pragma once

#include "core/index/file.h"

bool fatinspect_search_data(fatinspect_file *file, struct region region, fatinspect_error **error);
