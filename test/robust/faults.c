/*
 * Each allocation and each read fails in turn. The failure must then be reported as what it is, or
 * make no difference. The linker's --wrap sends the library's allocations here.
 */
#include "exercise.h"
#include "samples.h"
#include "suite.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zstd.h>

/* How many more calls until one fails; none does while this is 0 or less. */
static atomic_long allocations_left, reads_left;
static bool reads_are_short;

static bool fails_now(atomic_long *left, int number)
{
    if (atomic_fetch_sub(left, 1) != 1)
        return false;
    errno = number;
    return true;
}

/*
 * NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define WRAP(name, failure, parameters, arguments)                                                 \
    __typeof__(failure) __real_##name parameters, __wrap_##name parameters;                        \
    __typeof__(failure) __wrap_##name parameters                                                   \
    {                                                                                              \
        return fails_now(&allocations_left, ENOMEM) ? failure : __real_##name arguments;           \
    }

WRAP(malloc, NULL, (size_t size), (size))
WRAP(calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(realloc, NULL, (void *old, size_t size), (old, size))
WRAP(reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(tsearch, NULL, (const void *key, void **tree, __compar_fn_t compare), (key, tree, compare))
WRAP(ZSTD_createDCtx, (ZSTD_DCtx *)NULL, (void), ())
WRAP(pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (thread, attributes, run, argument))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

/* This takes the place of the C library's, under both its names, so that libelf reads through it
 * too. */
ssize_t faulty_read(int fd, void *buffer, size_t size, off_t offset) __asm__("pread64");
ssize_t faulty_read_too(int fd, void *buffer, size_t size, off_t offset) __asm__("pread");

ssize_t faulty_read(int fd, void *buffer, size_t size, off_t offset)
{
    static bool interrupted;
    if (reads_are_short && (interrupted = !interrupted)) {
        errno = EINTR;
        return -1;
    }
    if (fails_now(&reads_left, EIO))
        return -1;
    return syscall(SYS_pread64, fd, buffer, reads_are_short ? (size + 1) / 2 : size, offset);
}

ssize_t faulty_read_too(int fd, void *buffer, size_t size, off_t offset)
{
    return faulty_read(fd, buffer, size, offset);
}

typedef struct outcome (*exercise_fn)(const char *path, const fatinspect_options *options);

static void fail_in_turn(exercise_fn exercise, const char *path, const fatinspect_options *options,
                         atomic_long *left)
{
    fatinspect_status status = left == &reads_left ? FATINSPECT_UNREADABLE : FATINSPECT_NO_MEMORY;
    struct outcome sound = exercise(path, options);
    long reported = 0;
    for (long turn = 1;; turn++) {
        *left = turn;
        struct outcome outcome = exercise(path, options);
        if (atomic_exchange(left, 0) > 0)
            break;
        reported += met(outcome, status);
        if (!met(outcome, status) && outcome.digest != sound.digest)
            ck_abort_msg("failure %ld changed the outcome, and was not reported", turn);
        if (met(outcome, FATINSPECT_DAMAGED) && !met(sound, FATINSPECT_DAMAGED))
            ck_abort_msg("failure %ld was taken for damage", turn);
    }
    ck_assert_int_gt(reported, 1); /* a small file takes one read to open, and one to decode */
}

static const char *folder_with(struct blob bytes)
{
    const char *folder = temporary_folder();
    write_file(folder, "sample", bytes);
    return folder;
}

START_TEST(each_reader_survives)
{
    const char *folder = folder_with(sample_at(_i).bytes);
    fail_in_turn(exercise_reading, folder, &small_limits, &allocations_left);
    fail_in_turn(exercise_reading, folder, &small_limits, &reads_left);

    struct outcome sound = exercise_reading(folder, NULL);
    reads_are_short = true; /* and every other one is interrupted */
    ck_assert_uint_eq(exercise_reading(folder, NULL).digest, sound.digest);
}
END_TEST

/* With a stub, a kernel that one image lacks, a gap, and then a damaged image. */
START_TEST(the_whole_api_survives)
{
    struct blob bytes = _i / 2 ? patched(fatbins("sm_90"), 16 + 64, 0, 1)
                               : fatbins("sm_75:k=-_Z1fv sm_90:k=_Z1fv,g | compute_80:lz4:k=h");
    fail_in_turn(exercise_path, folder_with(bytes), &small_limits,
                 _i % 2 ? &reads_left : &allocations_left);
}
END_TEST

START_TEST(a_scan_on_threads_survives)
{
    const char *folder = folder_with(gzipped(fatbins("sm_90 | sm_80")));
    write_file(folder, "cut", blob_of(fatbins("sm_90").data, 99));
    fail_in_turn(exercise_reading, folder,
                 OPTIONS(.jobs = 2, .exclude = (const char *[]){"*.txt", NULL}), &allocations_left);
}
END_TEST

START_TEST(a_policy_file_survives)
{
    static const char policy[] = "version: 1\npaths: sample\ngpu: [T4, H100@535]\nfleet: fleet\n"
                                 "archs: [7.5, 9.0]\nno-stubs: true\nmax-stack: 0\nrules:\n"
                                 "  - {kernel: [g, 'f(*)', gone], runs-on: sm_90+}\n"
                                 "  - {source: a.cu, max-registers: 1, allow: jit}\n";
    const char *folder = folder_with(fatbins("sm_75:k=-_Z1fv sm_90:k=_Z1fv,g | sm_90:k=h"));
    write_file(folder, "fleet", text_blob("Tesla T4, 470.82\nNVIDIA L4, 550.54\n"));
    const char *path = write_file(folder, "policy", text_blob(policy));
    ck_assert(!met(exercise_policy(path, &small_limits), FATINSPECT_INVALID_ARGUMENT));
    fail_in_turn(exercise_policy, path, &small_limits, &allocations_left);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_reader_survives, 0, sample_count);
    tcase_add_loop_test(tests, the_whole_api_survives, 0, 4);
    tcase_add_test(tests, a_scan_on_threads_survives);
    tcase_add_test(tests, a_policy_file_survives);
}
