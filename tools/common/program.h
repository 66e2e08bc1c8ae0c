/* Helpers for the whole process: messages and progress on stderr, exit status, and allocation. */
#pragma once

#include "common/label.h"

#include <stdio.h>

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
/* Exits with the code that matches `error`, if there is one. */
void die_on(const fatinspect_error *error);
/* Reports trouble with one input; the run goes on, and ends with EXIT_BAD_INPUT. */
void report_input(const fatinspect_error *error);
void report_input_text(const char *message, fatinspect_status status);
bool input_was_bad(void);

/* A fatinspect_progress_fn that draws on a terminal, once the work has lasted a moment. */
bool progress_show(const char *task, uint64_t done, uint64_t total, void *data);
/* Call it after that, for work so long that a log without a terminal should show it too. */
void progress_log(const char *task, uint64_t done, uint64_t total);
/* Call before printing, if progress may be showing. */
void progress_clear(void);
double seconds_now(void);

/* Whether a terminal that understands escape sequences is behind `stream`. */
bool is_capable_terminal(FILE *stream);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The functions below end the program with a message when there is no memory. */

/* Zeroed memory. */
void *allocate(size_t count, size_t size);
char *copy_text(const char *text, size_t length);
/* Like label_of(), for a text of any length. Free the result. */
PRINTF_LIKE(1, 2) char *text_of(const char *format, ...);
/* Returns `items` with room for one more than `count`. */
void *grow(void *items, size_t count, size_t size);

/* A stream that collects what is written to it. Once it is closed, free `text`. */
struct memory_stream {
    FILE *out;
    char *text;
    size_t size;
};

/* The struct must not move while it is open. */
void memory_stream_open(struct memory_stream *stream);
void memory_stream_close(struct memory_stream *stream);
