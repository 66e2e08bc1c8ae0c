/* Calls every public function on an input, and aborts if a result breaks the API's contract. */
#pragma once

#include <fatinspect.h>

struct outcome {
    uint64_t digest;   /* of all that was returned */
    uint32_t statuses; /* a bit for each status of a file, and for the code of each error */
};

static inline bool met(struct outcome outcome, fatinspect_status status)
{
    return outcome.statuses >> status & 1;
}

struct outcome exercise_file(const fatinspect_file *file);
/* These scan the input, exercise each file in it, and check and diff the scan. */
struct outcome exercise_memory(const void *data, size_t size, const fatinspect_options *options);
struct outcome exercise_path(const char *path, const fatinspect_options *options);
/* These only scan, list and verify. The second reads `data` from memory or through a callback. */
struct outcome exercise_reading(const char *path, const fatinspect_options *options);
struct outcome exercise_source(const void *data, size_t size, bool by_callback,
                               const fatinspect_options *options);
/* Checks and diffs the first path of a policy file by it, and writes a first policy beside it. */
struct outcome exercise_policy(const char *path, const fatinspect_options *options);

/* Limits under which any input is quick. */
extern const fatinspect_options small_limits;
