/* Errors: a status code for programs, and a message for people. */
#ifndef FATINSPECT_ERROR_H
#define FATINSPECT_ERROR_H

#include "base.h"

FATINSPECT_BEGIN_C

/** The result of reading a file, or of a call. */
typedef enum fatinspect_status {
    FATINSPECT_OK = 0,
    /** The file is intact, but has no GPU code. An error never has this code. */
    FATINSPECT_NO_GPU_CODE = 1,
    FATINSPECT_DAMAGED = 2,          /**< The file is truncated or corrupt. */
    FATINSPECT_UNSUPPORTED = 3,      /**< This build cannot read the format or feature. */
    FATINSPECT_OVER_LIMIT = 4,       /**< The input exceeds a limit of fatinspect_options. */
    FATINSPECT_UNREADABLE = 5,       /**< The system refused a read, or the file changed. */
    FATINSPECT_UNWRITABLE = 6,       /**< The system refused a write. */
    FATINSPECT_NO_MEMORY = 7,        /**< An allocation failed. */
    FATINSPECT_INVALID_ARGUMENT = 8, /**< For example, an unknown GPU name. */
    FATINSPECT_STOPPED = 9,          /**< Your callback returned false. */
    /** libcuda.so.1 is missing, is only a stub library, or does not start. */
    FATINSPECT_NO_DRIVER = 10,
    FATINSPECT_NO_DEVICE = 11, /**< The driver works, but has no such GPU. */
    /** A driver call failed, and the file is not the cause. */
    FATINSPECT_CUDA_FAILED = 12,
    /** No suitable ptxas was found, or ptxas failed. Since 1.2. */
    FATINSPECT_NOT_COMPILED = 13
} fatinspect_status;

/** Why a call failed, or why a file could not be read. */
typedef struct fatinspect_error fatinspect_error;

/** Gets the stable name of a status, such as "no-gpu-code". The string is static. */
FATINSPECT_API const char *fatinspect_status_name(fatinspect_status status);
/** Gets the code of an error. Returns FATINSPECT_OK if `error` is NULL. */
FATINSPECT_API fatinspect_status fatinspect_error_code(const fatinspect_error *error);
/**
 * Gets a message of one line. It names the file, the cause and, if known, the offset. `error` may
 * be NULL. The result lives as long as `error`.
 */
FATINSPECT_API const char *fatinspect_error_message(const fatinspect_error *error);
/** Gets the byte offset of the problem in the file, or -1. `error` may be NULL. */
FATINSPECT_API int64_t fatinspect_error_offset(const fatinspect_error *error);
/**
 * Copies an error, so that you can keep it. Returns NULL if `error` is NULL. If there is not enough
 * memory, returns an error with the code FATINSPECT_NO_MEMORY. Free the result with
 * fatinspect_error_free().
 */
FATINSPECT_API fatinspect_error *fatinspect_error_copy(const fatinspect_error *error);
/** Frees an error. Accepts NULL. */
FATINSPECT_API void fatinspect_error_free(fatinspect_error *error);

FATINSPECT_END_C

#endif
