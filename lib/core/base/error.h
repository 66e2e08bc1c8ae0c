/* Errors: a code for programs, and a message for people. */
#pragma once

#include "fatinspect.h"

#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

#define NO_OFFSET UINT64_MAX

/* Stores a new error, unless one is there already or nobody asked for it. */
PRINTF_LIKE(4, 5)
void fatinspect_error_set(fatinspect_error **error, fatinspect_status code, uint64_t offset,
                          const char *format, ...);
/* The same, with the description of `number`, an errno value, at the end. */
PRINTF_LIKE(4, 5)
void fatinspect_error_set_errno(fatinspect_error **error, fatinspect_status code, int number,
                                const char *format, ...);
void fatinspect_error_set_no_memory(fatinspect_error **error);

/* Hands `cause` on to the caller, who then owns it. */
void fatinspect_error_pass(fatinspect_error **error, fatinspect_error *cause);
/* Returns `cause` with "CONTEXT: " in front, and with `offset` if it has none of its own. */
PRINTF_LIKE(3, 4)
fatinspect_error *fatinspect_error_wrap(fatinspect_error *cause, uint64_t offset,
                                        const char *format, ...);

/* Notes that the error which was just set says what to do, so that no general advice is added. */
void fatinspect_error_note_remedy(fatinspect_error **error);
bool fatinspect_error_has_remedy(const fatinspect_error *error);
/* The rest of a message that starts with "PATH: ", or NULL. */
const char *fatinspect_error_after_path(const fatinspect_error *error, const char *path);

/* Whether the fault lies in the bytes, so that trying again would give the same. */
static inline bool is_content_error(const fatinspect_error *error)
{
    fatinspect_status code = fatinspect_error_code(error);
    return code == FATINSPECT_DAMAGED || code == FATINSPECT_UNSUPPORTED;
}

/* These are all false, for `return FAIL(...)`. */
#define FAIL(error, code, ...) (fatinspect_error_set(error, code, NO_OFFSET, __VA_ARGS__), false)
#define DAMAGED(error, offset, ...)                                                                \
    (fatinspect_error_set(error, FATINSPECT_DAMAGED, offset, __VA_ARGS__), false)
#define FAIL_ERRNO(error, code, ...)                                                               \
    (fatinspect_error_set_errno(error, code, errno, __VA_ARGS__), false)
#define PASS_ON(error, cause) (fatinspect_error_pass(error, cause), false)
#define OVER_LIMIT(error, what, limit_name, limit)                                                 \
    FAIL(error, FATINSPECT_OVER_LIMIT, "%s is over the limit %s (%llu)", what, limit_name,         \
         (unsigned long long)(limit))

/* Passes an allocation through, and reports it if it failed. */
static inline void *allocated(void *memory, fatinspect_error **error)
{
    if (!memory)
        fatinspect_error_set_no_memory(error);
    return memory;
}

/* Checks the arguments of a public function that must not be NULL. */
static inline bool given(bool all_present, fatinspect_error **error)
{
    return all_present || FAIL(error, FATINSPECT_INVALID_ARGUMENT, "a required argument is NULL");
}
