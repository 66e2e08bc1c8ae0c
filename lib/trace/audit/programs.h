/*
 * Finds the child programs that were not traced. Each start adds one to a counter for the program's
 * name. The child subtracts one when it has opened the log. A count that remains means that a child
 * was not traced.
 */
#pragma once

#include <stdint.h>

/* Says that this program is followed. */
void report_start(void);
/* What stands in for execl(), execlp() or execle(); 0 for any other name. */
uintptr_t list_form_of_exec(const char *name);
