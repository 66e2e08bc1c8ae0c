/* Many threads on one opened file, and many scans at once. Run this under ThreadSanitizer. */
#include "exercise.h"
#include "samples.h"
#include "suite.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum {
    THREAD_COUNT = 4
};

struct user {
    const fatinspect_file *file; /* or else */
    const char *path;
    pthread_barrier_t *start;
    struct outcome outcome;
};

static void *use(void *argument)
{
    struct user *user = argument;
    pthread_barrier_wait(user->start);
    user->outcome =
        user->file ? exercise_file(user->file) : exercise_path(user->path, OPTIONS(.jobs = 3));
    return NULL;
}

/* Returns the digest, on which all threads must agree. */
static uint64_t use_at_once(const fatinspect_file *file, const char *path)
{
    pthread_barrier_t start;
    pthread_t threads[THREAD_COUNT];
    struct user users[THREAD_COUNT];
    ck_assert_int_eq(pthread_barrier_init(&start, NULL, THREAD_COUNT), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        users[i] = (struct user){file, path, &start};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, use, &users[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        ck_assert_uint_eq(users[i].outcome.statuses & 1U << FATINSPECT_OK, 1);
        ck_assert_uint_eq(users[i].outcome.digest, users[0].outcome.digest);
    }
    pthread_barrier_destroy(&start);
    return users[0].outcome.digest;
}

/* The file is fresh, so that the threads race for the facts that are found on demand. */
START_TEST(threads_share_one_file)
{
    struct blob code = joined(fixture("images/stubs.fatbin"), fixture("images/concat_many.fatbin"));
    for (int i = 0; i < 10; i++)
        add_blob(&code, fatbins("sm_70:k= | sm_90:zstd:v12.4:k=_Z1fv compute_80:lz4"));
    const char *path = write_file(temporary_folder(), "lib.so", host_elf((struct host){code}));
    const fatinspect_options *options = OPTIONS(.jobs = _i ? 3 : 1);
    uint64_t shared = use_at_once(kept_file(fatinspect_file_open(path, options, NULL)), NULL);
    ck_assert_uint_eq(shared,
                      exercise_file(kept_file(fatinspect_file_open(path, NULL, NULL))).digest);
}
END_TEST

/* The threads go first, so that they also race to start libelf and to load libarchive. */
START_TEST(threads_scan_at_once)
{
    /* Without TZ, glibc renews its zone for each zip date, under a lock that TSan cannot see. */
    setenv("TZ", "UTC0", 1);
    tzset();
    const char *folder = temporary_folder();
    for (int i = 0; i < sample_count; i++)
        write_file(folder, sample_at(i).name, sample_at(i).bytes);
    uint64_t together = use_at_once(NULL, folder);
    ck_assert_uint_eq(together, exercise_path(folder, NULL).digest);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, threads_share_one_file, 0, 2);
    tcase_add_test(tests, threads_scan_at_once);
}
