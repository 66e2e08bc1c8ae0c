/*
 * Copies a program's error output to ours, and keeps the last part of it. A separate process does
 * the copying, so that the program's children can still write after fatinspect has exited.
 */
#pragma once

#include "common/program.h"

#include <sys/types.h>

struct relay {
    int in; /* for the program to write to: a terminal if our error output is one */
    pid_t process;
    struct kept_output *kept; /* NULL if there is no relay; `in` is then our own error output */
};

/* Call it with all signals blocked. */
struct relay relay_start(void);
/* Once the program has ended: waits until all that it wrote is out, and tells the recorder. */
void relay_finish(struct relay *relay, fatinspect_recorder *recorder);
