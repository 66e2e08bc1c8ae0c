/*
 * The programs that a followed one starts. Each start is counted under the program's name, and the
 * program takes that back when it has opened the log. What is left was not followed, whatever the
 * cause.
 */
#pragma once

#include <stdint.h>

/* Says that this program is followed. */
void report_start(void);
/* What stands in for execl(), execlp() or execle(); 0 for any other name. */
uintptr_t list_form_of_exec(const char *name);
