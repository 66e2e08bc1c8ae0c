/* Status codes, and errors with a message for people. */
#ifndef FATINSPECT_ERROR_H
#define FATINSPECT_ERROR_H

#include "base.h"

FATINSPECT_BEGIN_C

/** The outcome of reading a file, or of a call. */
typedef enum fatinspect_status {
    FATINSPECT_OK = 0,
    FATINSPECT_NO_GPU_CODE = 1,      /**< An intact file with no GPU code. Never an error's code. */
    FATINSPECT_DAMAGED = 2,          /**< Cut short or corrupt. */
    FATINSPECT_UNSUPPORTED = 3,      /**< A format or feature that this build does not read. */
    FATINSPECT_OVER_LIMIT = 4,       /**< It exceeds a limit of fatinspect_options. */
    FATINSPECT_UNREADABLE = 5,       /**< The system refused a read, or the file changed. */
    FATINSPECT_UNWRITABLE = 6,       /**< The system refused a write. */
    FATINSPECT_NO_MEMORY = 7,        /**< An allocation failed. */
    FATINSPECT_INVALID_ARGUMENT = 8, /**< Such as an unknown GPU name. */
    FATINSPECT_STOPPED = 9,          /**< Your callback returned false. */
    FATINSPECT_NO_DRIVER = 10,       /**< libcuda.so.1 is absent, a stub, or does not start. */
    FATINSPECT_NO_DEVICE = 11,       /**< The driver works, but has no such GPU. */
    FATINSPECT_CUDA_FAILED = 12,     /**< A driver call failed through no fault of the file. */
    FATINSPECT_NOT_COMPILED = 13     /**< No ptxas fits, or it failed. Since 1.2. */
} fatinspect_status;

typedef struct fatinspect_error fatinspect_error;

/** A stable name, such as "no-gpu-code". */
FATINSPECT_API const char *fatinspect_status_name(fatinspect_status status);
/** Its code; FATINSPECT_OK for NULL. */
FATINSPECT_API fatinspect_status fatinspect_error_code(const fatinspect_error *error);
/** One line for people. It names the file, the cause and, where known, the offset. Accepts
 * NULL. */
FATINSPECT_API const char *fatinspect_error_message(const fatinspect_error *error);
/** The byte offset of the fault in its file, or -1. Accepts NULL. */
FATINSPECT_API int64_t fatinspect_error_offset(const fatinspect_error *error);
/**
 * Copies an error, so that you can keep it; NULL for NULL. If memory runs out, the result says that
 * instead.
 */
FATINSPECT_API fatinspect_error *fatinspect_error_copy(const fatinspect_error *error);
/** Frees an error. */
FATINSPECT_API void fatinspect_error_free(fatinspect_error *error);

FATINSPECT_END_C

#endif
