/* Compares our verdicts with what programs did under the real CUDA runtime. See cubin/README.md. */
#include "suite.h"

#include <stdlib.h>

enum {
    CUDA_UNSUPPORTED_PTX_VERSION = 222,
    CUDA_INVALID_SOURCE = 300,
    CUDA_NOT_FOUND = 500,
    COLUMN_COUNT = 7,
    FIRST_PROGRAM_RESULT = 2,
    FIRST_LIBRARY_RESULT = 3,
    RECIPE = 5
};

static const unsigned switches[] = {0, FATINSPECT_JIT_FORCED, FATINSPECT_JIT_DISABLED};

/* One folder of results, under one of the switches. */
struct replay {
    const fatinspect_scan *scan;
    char *rows;
    char *row[COLUMN_COUNT];
    const fatinspect_file *file; /* of that row, or NULL if it is not in the archive */
    fatinspect_device *device;
    size_t compared, unknown;
};

static struct replay start_replay(const char *folder, unsigned jit)
{
    struct blob table = fixture(kept_text("driver-truth/%s/results.tsv", folder));
    add_string(&table, "");
    struct replay replay = {
        scanned(fixture(kept_text("driver-truth/%s/files.tar.xz", folder)), NULL),
        strchr((char *)table.data, '\n') + 1, .device = gpu("H200", "580.178.04")};
    fatinspect_device_set_jit(replay.device, jit);
    return replay;
}

static bool next_row(struct replay *replay)
{
    char *line = strsep(&replay->rows, "\n");
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        replay->row[i] = strsep(&line, "\t");
    const char *path = kept_text("sample!%s", replay->row[0]);
    for (size_t i = 0; (replay->file = fatinspect_scan_file(replay->scan, i)); i++)
        if (strcmp(fatinspect_file_path(replay->file), path) == 0)
            break;
    return replay->row[1] != NULL;
}

/* Once another module has failed with 222, the driver may give 500 for a link that fails. */
static void compare_kernel(struct replay *replay, const char *name, int error, bool after_222)
{
    const fatinspect_answer *answer =
        kept_answer(fatinspect_file_kernel_answer(replay->file, name, replay->device, 0, NULL));
    int predicted = fatinspect_answer_cuda_error(answer);
    replay->compared++;
    if (fatinspect_answer_verdict(answer) == FATINSPECT_VERDICT_UNKNOWN || (error && predicted < 0))
        replay->unknown++;
    else if (!(after_222 && predicted == CUDA_INVALID_SOURCE && error == CUDA_NOT_FOUND))
        ck_assert_msg(predicted == error, "%s: %s gave %d, but is %s", replay->row[0], name, error,
                      gist(answer));
}

START_TEST(agrees_on_each_library)
{
    struct replay replay = start_replay("relink", switches[_i]);
    while (next_row(&replay)) {
        const char *result = replay.row[FIRST_LIBRARY_RESULT + _i];
        int error = (int)strtol(result, NULL, 10); /* 0 for "ran" */
        compare_kernel(&replay, "_Z5probePi", error, false);
        ck_assert(!error || !fatinspect_answer_runs(answer_for(replay.file, replay.device, 0)));
    }
    ck_assert_uint_eq(replay.compared, 107);
    ck_assert_uint_eq(replay.unknown, 0);
}
END_TEST

static void compare_program(struct replay *replay, char *results)
{
    bool any_ran = false;
    bool any_failed = false;
    bool after_222 = false;
    for (char *result; (result = strsep(&results, " "));) {
        const char *name = strsep(&result, "=");
        int error = (int)strtol(result, NULL, 10);
        compare_kernel(replay, name, error, after_222);
        after_222 |= error == CUDA_UNSUPPORTED_PTX_VERSION;
        any_ran |= !error;
        any_failed |= error != 0;
    }
    const fatinspect_answer *answer = answer_for(replay->file, replay->device, 0);
    fatinspect_verdict verdict = fatinspect_answer_verdict(answer);
    /* A child kernel may load although the kernel that would launch it does not. */
    bool may_be_partial = any_ran || strstr(replay->row[RECIPE], "child");
    bool fits = !any_failed ? fatinspect_answer_runs(answer)
                            : (verdict == FATINSPECT_VERDICT_NONE && !any_ran) ||
                                  (verdict == FATINSPECT_VERDICT_PARTIAL && may_be_partial);
    ck_assert_msg(fits || verdict == FATINSPECT_VERDICT_UNKNOWN, "%s is %s", replay->row[0],
                  gist(answer));
}

START_TEST(agrees_on_each_program)
{
    struct replay replay = start_replay("programs", switches[_i]);
    size_t programs = 0;
    while (next_row(&replay)) {
        if (replay.file)
            compare_program(&replay, replay.row[FIRST_PROGRAM_RESULT + _i]);
        programs += replay.file != NULL;
    }
    ck_assert_uint_eq(programs, fatinspect_scan_file_count(replay.scan));
    ck_assert_uint_ge(programs, 300);
    ck_assert_uint_le(replay.unknown, replay.compared / 50);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, agrees_on_each_library, switches);
    ADD_ROWS(tests, agrees_on_each_program, switches);
}
