/*
 * Recovers the name of a source file from the names that nvcc derives from it. The result is empty
 * if that fails.
 */
#pragma once

#include "core/base/text.h"

/* From "_fc4cf48c_12_layernorm_cu_0cc5922c". */
struct label fatinspect_source_in_module_id(const char *id);
/* From a mangled name with an anonymous namespace, which holds the module id. */
struct label fatinspect_source_in_kernel_name(const char *name);
/* From the name in an object's file symbol: "tmpxft_00001a2b_00000000-6_layernorm.cudafe1.cpp". */
struct label fatinspect_source_in_file_symbol(const char *name);
