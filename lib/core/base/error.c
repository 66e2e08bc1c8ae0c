#include "core/base/error.h"

#include "core/base/array.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fatinspect_error {
    fatinspect_status code;
    uint64_t offset;
    const char *message; /* follows the struct in the same allocation */
    bool has_remedy;
};

/* Reporting this must not allocate. Nothing writes to it. */
static fatinspect_error no_memory = {FATINSPECT_NO_MEMORY, NO_OFFSET, "out of memory"};

/* Makes an error that reads FORMAT, then `separator` and `tail`. */
PRINTF_LIKE(5, 0)
static fatinspect_error *compose(fatinspect_status code, uint64_t offset, const char *separator,
                                 const char *tail, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int head = vsnprintf(NULL, 0, format, again);
    va_end(again);

    size_t size = (size_t)head + strlen(separator) + strlen(tail) + 1;
    fatinspect_error *error = head < 0 ? NULL : malloc(sizeof *error + size);
    if (!error)
        return &no_memory;
    char *message = (char *)(error + 1);
    vsnprintf(message, size, format, arguments);
    snprintf(message + head, size - (size_t)head, "%s%s", separator, tail);
    *error = (fatinspect_error){code, offset, message};
    return error;
}

void fatinspect_error_set(fatinspect_error **error, fatinspect_status code, uint64_t offset,
                          const char *format, ...)
{
    if (!error || *error)
        return;
    char where[48] = "";
    if (offset != NO_OFFSET)
        snprintf(where, sizeof where, " (at offset %" PRIu64 ")", offset);
    va_list arguments;
    va_start(arguments, format);
    *error = compose(code, offset, "", where, format, arguments);
    va_end(arguments);
}

void fatinspect_error_set_errno(fatinspect_error **error, fatinspect_status code, int number,
                                const char *format, ...)
{
    if (!error || *error)
        return;
    if (number == ENOMEM) {
        *error = &no_memory;
        return;
    }
    char buffer[128];
    va_list arguments;
    va_start(arguments, format);
    *error = compose(code, NO_OFFSET, ": ", strerror_r(number, buffer, sizeof buffer), format,
                     arguments);
    va_end(arguments);
}

void fatinspect_error_set_no_memory(fatinspect_error **error)
{
    fatinspect_error_pass(error, &no_memory);
}

void fatinspect_error_pass(fatinspect_error **error, fatinspect_error *cause)
{
    if (error && !*error)
        *error = cause;
    else
        fatinspect_error_free(cause);
}

fatinspect_error *fatinspect_error_wrap(fatinspect_error *cause, uint64_t offset,
                                        const char *format, ...)
{
    if (cause == &no_memory)
        return cause;
    va_list arguments;
    va_start(arguments, format);
    fatinspect_error *error =
        compose(cause->code, cause->offset == NO_OFFSET ? offset : cause->offset, ": ",
                cause->message, format, arguments);
    va_end(arguments);
    if (error != &no_memory)
        error->has_remedy = cause->has_remedy;
    free(cause);
    return error;
}

void fatinspect_error_note_remedy(fatinspect_error **error)
{
    if (error && *error != &no_memory)
        (*error)->has_remedy = true;
}

bool fatinspect_error_has_remedy(const fatinspect_error *error)
{
    return error->has_remedy;
}

const char *fatinspect_error_after_path(const fatinspect_error *error, const char *path)
{
    size_t length = strlen(path);
    bool matches = strncmp(error->message, path, length) == 0 &&
                   strncmp(error->message + length, ": ", 2) == 0;
    return matches ? error->message + length + 2 : NULL;
}

fatinspect_error *fatinspect_error_copy(const fatinspect_error *error)
{
    fatinspect_error *copy = NULL;
    if (!error)
        return NULL;
    fatinspect_error_set(&copy, error->code, NO_OFFSET, "%s", error->message);
    if (copy != &no_memory)
        *copy = (fatinspect_error){error->code, error->offset, copy->message, error->has_remedy};
    return copy;
}

fatinspect_status fatinspect_error_code(const fatinspect_error *error)
{
    return error ? error->code : FATINSPECT_OK;
}

const char *fatinspect_error_message(const fatinspect_error *error)
{
    return error ? error->message : "no error";
}

int64_t fatinspect_error_offset(const fatinspect_error *error)
{
    return !error || error->offset > INT64_MAX ? -1 : (int64_t)error->offset;
}

void fatinspect_error_free(fatinspect_error *error)
{
    if (error != &no_memory)
        free(error);
}

const char *fatinspect_status_name(fatinspect_status status)
{
    static const char *const names[] = {
        [FATINSPECT_OK] = "ok",
        [FATINSPECT_NO_GPU_CODE] = "no-gpu-code",
        [FATINSPECT_DAMAGED] = "damaged",
        [FATINSPECT_UNSUPPORTED] = "unsupported",
        [FATINSPECT_OVER_LIMIT] = "over-limit",
        [FATINSPECT_UNREADABLE] = "unreadable",
        [FATINSPECT_UNWRITABLE] = "unwritable",
        [FATINSPECT_NO_MEMORY] = "no-memory",
        [FATINSPECT_INVALID_ARGUMENT] = "invalid-argument",
        [FATINSPECT_STOPPED] = "stopped",
        [FATINSPECT_NO_DRIVER] = "no-driver",
        [FATINSPECT_NO_DEVICE] = "no-device",
        [FATINSPECT_CUDA_FAILED] = "cuda-failed",
        "not-compiled",
    };
    return NAME_IN(names, status);
}
