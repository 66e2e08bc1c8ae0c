/* Matching the records of a host binary with the fatbins that they register. */
#pragma once

#include "core/index/file.h"

/*
 * Marks the outputs of device links, and gives their roles to fatbins that were found without
 * sections. Fails if a record that must be sound reaches no fatbin.
 */
bool fatinspect_match_records(fatinspect_file *file, fatinspect_error **error);
