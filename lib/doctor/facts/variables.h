/*
 * Sets of environment variables, stored as "NAME=VALUE" strings that each end with a NUL. If a name
 * occurs twice, the first value is used.
 */
#pragma once

#include "tree/root.h"

const char *fatinspect_find_variable(const struct contents *variables, const char *name);
/* Takes "NAME=VALUE". All of them together may have 1 MiB. */
bool fatinspect_set_variable(struct contents *variables, const char *assignment,
                             fatinspect_error **error);
void fatinspect_unset_variable(struct contents *variables, const char *name);
