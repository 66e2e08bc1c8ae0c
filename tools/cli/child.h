/* Runs the program that `trace` or `doctor` watches, and passes signals on to it. */
#pragma once

#include "common/program.h"

enum {
    KEEP_ERROR_OUTPUT = 1 << 0, /* the recorder gets its end */
    OUTPUT_TO_STDERR = 1 << 1   /* because a report takes standard output */
};

/*
 * Runs a program as if it had been started in our place, waits for it, and passes on the signals
 * that other processes send us. `recorder` may be NULL. `*status` is its exit status, or minus its
 * signal. False, after a message, if it could not be started; the status is then a shell's.
 */
bool run_program(const char *const *command, fatinspect_recorder *recorder, unsigned how,
                 int *status);
/* Returns an exit status, or ends this process by the signal. */
int end_like(int status);
