/* Runs ptxas and nvlink for `precompile`. */
#pragma once

#include <fatinspect.h>

/* A fatinspect_run_fn. `stop` points to an atomic_int; once that is not 0, the compiler is killed.
 */
int run_compiler(const char *const *command, const char *folder, char *output, size_t size,
                 void *stop);
