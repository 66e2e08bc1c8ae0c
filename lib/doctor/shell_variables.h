/* The variables of a container, and the assignments in a shell script that set them. */
#pragma once

#include "container/root.h"

/* `variables` holds "NAME=VALUE" strings, each with a NUL after it. The first of a name counts. */
const char *fatinspect_find_variable(const struct contents *variables, const char *name);
/* Takes "NAME=VALUE". All of them together may have 1 MiB. */
bool fatinspect_set_variable(struct contents *variables, const char *assignment,
                             fatinspect_error **error);
/*
 * Applies lines such as `export PATH="/opt/bin:${PATH:-/bin}"`, and runs nothing. Sets
 * `*is_understood` if the script has no other commands.
 */
bool fatinspect_run_assignments(const char *text, struct contents *variables, bool *is_understood,
                                fatinspect_error **error);
