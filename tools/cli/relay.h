/*
 * Passes a program's error output on to ours, and keeps its end. A process of its own does that, so
 * that whatever the program leaves running can still write after we have ended.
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
