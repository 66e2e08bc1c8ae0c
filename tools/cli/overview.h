/* The two forms of the summary. */
#pragma once

#include "cli/judged.h"

/* One file, on one screen. */
void print_portrait(const struct args *args, const fatinspect_file *file, const struct gpus *gpus);
/* Many files, a line each. */
void print_file_table(const struct args *args, const fatinspect_file *const *files, size_t count,
                      const struct gpus *gpus);
/* Names up to `most` gaps of a file's answer, and counts the rest. */
void print_gaps(const fatinspect_answer *answer, const char *indent, size_t most);
