#pragma once

#include "core/kernel/bundle.h"
#include "tree/folder.h"

bool fatinspect_bundle_add_by_path(struct bundle_set *set, const struct listed *listed,
                                   fatinspect_file *file, fatinspect_error **error);
size_t fatinspect_python_package_length(const char *path);
