/* What the tools print, and how they end. */
#pragma once

#include <fatinspect.h>

#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

enum exit_code {
    EXIT_PASSED = 0,
    EXIT_NO = 1,
    EXIT_USAGE = 2,
    EXIT_BAD_INPUT = 3,
    EXIT_NO_GPU_CODE = 4,
    EXIT_NO_GPU = 5
};

/* Sets the name for messages, and looks at the terminal. */
void output_start(const char *program);
/* Returns `code`, or EXIT_BAD_INPUT if an input was reported or stdout could not be written. */
int output_finish(int code);

/* These write a line to stderr, escaped. */
PRINTF_LIKE(1, 2) void note(const char *format, ...);
PRINTF_LIKE(2, 3) _Noreturn void die(enum exit_code code, const char *format, ...);
/* Exits with the code that suits `error`, if there is one. */
void die_on(const fatinspect_error *error);
/* Reports trouble with one input; the run goes on, and ends with EXIT_BAD_INPUT. */
void report_input(const fatinspect_error *error);
void report_input_text(const char *message, fatinspect_status status);
bool input_was_bad(void);

/* Zeroed memory, or the end of the program. */
void *allocate(size_t count, size_t size);
char *copy_text(const char *text, size_t length);
/* Returns `items` with room for one more than `count`. */
void *grow(void *items, size_t count, size_t size);

/* Decodes the UTF-8 character at the start of `text`. Returns its length, or 0 if it is invalid. */
size_t read_character(const char *text, uint32_t *point);
/* How many bytes at the start of `text` make one character that is safe to show; 0 if none do. */
size_t printable_length(const char *text);
/*
 * Some bytes at the start of `text` that need no escaping in any format. Kernel names make up most
 * of the output, so this tests eight at a time, and leaves the rest to the caller.
 */
size_t skip_simple_text(const char *text, size_t size);
/* `text` with what is not safe to show written as \xNN. The last eight results stay valid. */
const char *plain(const char *text);

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_CAUTION,
    STYLE_BAD
};

/* The escape sequence for a style, or "" where there is to be no colour. */
const char *style(enum style which);
/* Prints a word in a style, padded to `width`. */
void print_styled(enum style which, const char *word, int width);
void print_verdict(fatinspect_verdict verdict, int width);
/* Prints a line such as "On sm_90: 3 native, 1 jit", from counts by verdict. */
void print_verdict_counts(const fatinspect_device *device, const size_t *counts);
/* Names the first few gaps of a file's answer, and counts the rest. */
void print_gap_list(const fatinspect_answer *answer, const char *indent);
/* The width of the terminal, or 0 if stdout is none. */
int terminal_width(void);
/* Prints `text`, escaped, after `lead`; on a terminal it is wrapped and hangs under itself. */
void print_wrapped(const char *lead, const char *text);
/* Prints escaped `text` as the end of a line, cut to about `room` columns. */
void print_cut(const char *text, int room);

/* Writes a whole file in a folder, never through a link. On failure none is left, and errno says
 * why. */
bool save_file(int folder_fd, const char *name, const void *data, size_t size, bool replace);

/* A short string returned by value, for use as `size_text(n).s` in a call. */
struct label {
    char s[192];
};

PRINTF_LIKE(1, 2) struct label label_of(const char *format, ...);
struct label size_text(uint64_t bytes);
struct label count_text(uint64_t count, const char *noun);
struct label version_text(unsigned version);
/* Such as "driver 550 (CUDA 12.4)". */
struct label driver_text(unsigned cuda_version);
/* Such as "device 0, NVIDIA H100 (sm_90), driver 580 (CUDA 13.0)". */
struct label device_text(const fatinspect_device *device);
/* Such as "error 209, no kernel image is available for execution on the device". */
struct label cuda_error_text(int cuda_error);

/* A fatinspect_progress_fn that draws on a terminal, once the work has lasted a moment. */
bool progress_show(const char *task, uint64_t done, uint64_t total, void *data);
/* Call before printing, if progress may be showing. */
void progress_clear(void);
double seconds_now(void);
