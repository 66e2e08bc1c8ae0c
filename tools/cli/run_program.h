/* Running another program as if it had been started in our place. */
#pragma once

#include <stdbool.h>

/*
 * Waits for it, and passes on the signals that other processes send us. `variables` is a NULL-ended
 * list of NAME=VALUE to add. `*status` is its exit status, or minus its signal. False, after a
 * message, if it could not be started; the status is then a shell's.
 */
bool run_program(const char *const *command, const char *const *variables, int *status);
/* Returns an exit status, or ends this process by the signal. */
int end_like(int status);
