/* The two forms of the summary. */
#pragma once

#include "cli/judged.h"

/* One file, on one screen. */
void print_portrait(const struct args *args, const fatinspect_file *file, const struct gpus *gpus);
/* Many files, a line each. */
void print_file_table(const struct args *args, const fatinspect_file *const *files, size_t count,
                      const struct gpus *gpus);
