/* Writes the reports of options such as --junit, and keeps them from overwriting an input. */
#pragma once

#include "common/args.h"

struct report_file {
    FILE *out; /* to write the report to */
    const char *path;
    struct memory_stream memory;
};

/* False if the option is absent. The struct must not move while it is open. */
bool report_file_open(struct report_file *file, const char *path);
/* Saves the file, now that it is whole. Exits if it cannot be written. */
void report_file_close(struct report_file *file);
/* Exits if a report would overwrite another, or an input. Returns whether --json or a report takes
 * standard output. */
bool check_report_files(const struct args *args);
/* Whether a file starts as our Markdown, JUnit or HTML does. */
bool is_our_report(const char *path);
/* Exits if a file could not be written. A run can take hours, so that is found before it starts. */
void check_writable(const char *path);
