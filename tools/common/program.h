/* What belongs to the whole process: messages and progress on stderr, and the exit status. */
#pragma once

#include "common/memory.h"

enum exit_code {
    EXIT_PASSED = 0,
    EXIT_NO = 1,
    EXIT_USAGE = 2,
    EXIT_BAD_INPUT = 3,
    EXIT_NO_GPU_CODE = 4,
    EXIT_NO_GPU = 5
};

/* Sets the name that messages start with. */
void program_start(const char *name);
/* For a child that is to become another program: undoes what program_start() did to signals. */
void program_restore_signals(void);
/* Returns `code`, or EXIT_BAD_INPUT if an input was reported or stdout could not be written. */
int program_finish(int code);

/* These write a line to stderr, escaped. */
PRINTF_LIKE(1, 2) void note(const char *format, ...);
PRINTF_LIKE(2, 3) _Noreturn void die(enum exit_code code, const char *format, ...);
_Noreturn void die_without_memory(void);
/* Exits with the code that suits `error`, if there is one. */
void die_on(const fatinspect_error *error);
/* Reports trouble with one input; the run goes on, and ends with EXIT_BAD_INPUT. */
void report_input(const fatinspect_error *error);
void report_input_text(const char *message, fatinspect_status status);
bool input_was_bad(void);

/* A fatinspect_progress_fn that draws on a terminal, once the work has lasted a moment. */
bool progress_show(const char *task, uint64_t done, uint64_t total, void *data);
/* Call before printing, if progress may be showing. */
void progress_clear(void);
double seconds_now(void);

/* Whether a terminal that understands escape sequences is behind `stream`. */
bool is_capable_terminal(FILE *stream);
