#include "common/program.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct {
    const char *name;
    bool progress_allowed, progress_showing, bad_input;
    double next_progress, task_start;
    const char *task;
    void (*on_file_too_large)(int);
} program;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool is_capable_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && !same_text(getenv("TERM"), "dumb");
}

void program_start(const char *name)
{
    static char buffer[128 * 1024];
    program.name = name;
    /* So that a limit on the size of files gives an error. */
    program.on_file_too_large = signal(SIGXFSZ, SIG_IGN);
    program.progress_allowed = is_capable_terminal(stderr);
    program.next_progress = seconds_now() + 0.3;
    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
}

void program_restore_signals(void)
{
    signal(SIGXFSZ, program.on_file_too_large);
}

int program_finish(int code)
{
    progress_clear();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        note("cannot write the output: %s", errno ? strerror(errno) : "the disk may be full");
        return EXIT_BAD_INPUT;
    }
    return program.bad_input ? EXIT_BAD_INPUT : code;
}

void die_without_memory(void)
{
    fprintf(stderr, "%s: out of memory; try a lower value for --jobs\n", program.name);
    _exit(EXIT_BAD_INPUT);
}

static void *or_die(void *memory)
{
    if (!memory)
        die_without_memory();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return or_die(calloc(count ? count : 1, size));
}

char *copy_text(const char *text, size_t length)
{
    return or_die(strndup(text, length));
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_die(length < 0 ? NULL : text);
}

void *grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* room doubles at each power of two */
    return full ? or_die(reallocarray(items, count ? 2 * count : 1, size)) : items;
}

void memory_stream_open(struct memory_stream *stream)
{
    *stream = (struct memory_stream){0};
    stream->out = or_die(open_memstream(&stream->text, &stream->size));
}

void memory_stream_close(struct memory_stream *stream)
{
    if (ferror(stream->out) | fclose(stream->out))
        die_without_memory();
}

PRINTF_LIKE(1, 0) static void write_note(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        die_without_memory();
    char *escaped = plain_copy(text);
    progress_clear();
    fprintf(stderr, "%s: %s\n", program.name, escaped);
    free(escaped);
    free(text);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_note(format, arguments);
    va_end(arguments);
}

void die(enum exit_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_note(format, arguments);
    va_end(arguments);
    fflush(stdout);
    _exit((int)code); /* nothing is released on this path, so leak checkers need not run */
}

void die_on(const fatinspect_error *error)
{
    if (!error)
        return;
    const char *message = fatinspect_error_message(error);
    switch (fatinspect_error_code(error)) {
    case FATINSPECT_INVALID_ARGUMENT:
        die(EXIT_USAGE, "%s", message);
    case FATINSPECT_NO_MEMORY:
        die_without_memory();
    case FATINSPECT_NO_DRIVER:
    case FATINSPECT_NO_DEVICE:
    case FATINSPECT_CUDA_FAILED:
        die(EXIT_NO_GPU, "%s", message);
    default:
        die(EXIT_BAD_INPUT, "%s", message);
    }
}

void report_input_text(const char *message, fatinspect_status status)
{
    note("%s [%s]", message, fatinspect_status_name(status));
    program.bad_input = true;
}

void report_input(const fatinspect_error *error)
{
    report_input_text(fatinspect_error_message(error), fatinspect_error_code(error));
}

bool input_was_bad(void)
{
    return program.bad_input;
}

/* Such as "compiling: 40%, about 3 min left". */
static struct label progress_text(const char *task, uint64_t done, uint64_t total)
{
    double share = done < total ? (double)done / (double)total : 1;
    double spent = seconds_now() - program.task_start;
    if (!total)
        return label_of("%s...", task);
    if (spent < 5 || !done || done >= total)
        return label_of("%s: %3.0f%%", task, 100 * share);
    return label_of("%s: %3.0f%%, about %s left", task, 100 * share,
                    duration_text(spent / share - spent).s);
}

bool progress_show(const char *task, uint64_t done, uint64_t total, void *data)
{
    (void)data;
    if (!same_text(task, program.task)) {
        program.task = task;
        program.task_start = seconds_now();
    }
    if (!program.progress_allowed || seconds_now() < program.next_progress)
        return true;
    program.next_progress = seconds_now() + 0.1;
    program.progress_showing = true;
    fprintf(stderr, "\r%s\033[K", progress_text(task, done, total).s);
    return true;
}

void progress_log(const char *task, uint64_t done, uint64_t total)
{
    enum {
        SECONDS_APART = 30
    };
    double last =
        program.task_start > program.next_progress ? program.task_start : program.next_progress;
    if (program.progress_allowed || seconds_now() < last + SECONDS_APART)
        return;
    program.next_progress = seconds_now();
    note("%s", progress_text(task, done, total).s);
}

void progress_clear(void)
{
    if (program.progress_showing)
        fputs("\r\033[K", stderr);
    program.progress_showing = false;
}
