/*
 * Each step of slimming and of precompiling fails in turn. Every file must then be old or new, with
 * a record to match. The linker's --wrap sends the library's calls here.
 */
#include "suite.h"

#include <errno.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum fault {
    ALLOCATION,
    WRITE,
    STOP,
    FAULT_COUNT
};

/* How many more calls until one fails; none does while this is 0 or less. */
static atomic_long calls_left[FAULT_COUNT];
static struct blob to_spoil; /* bytes that are changed as they are written */

static struct blob new_cubin; /* if it is set, files are precompiled and not slimmed */

static bool fails_now(enum fault fault)
{
    if (atomic_fetch_sub(&calls_left[fault], 1) != 1)
        return false;
    errno = fault == ALLOCATION ? ENOMEM : ENOSPC;
    return true;
}

static ssize_t spoil(ssize_t written, int fd, const void *data)
{
    const uint8_t *found = to_spoil.size && written > 0
                               ? memmem(data, (size_t)written, to_spoil.data, to_spoil.size)
                               : NULL;
    if (found) {
        off_t last = lseek(fd, 0, SEEK_CUR) - written + (found - (const uint8_t *)data) +
                     (off_t)to_spoil.size - 1;
        ck_assert_int_eq(pwrite(fd, "\x10", 1, last), 1);
    }
    return written;
}

/*
 * NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define WRAP(name, fault, failure, parameters, call)                                               \
    __typeof__(failure) __real_##name parameters, __wrap_##name parameters;                        \
    __typeof__(failure) __wrap_##name parameters                                                   \
    {                                                                                              \
        return fails_now(fault) ? failure : call;                                                  \
    }

WRAP(malloc, ALLOCATION, NULL, (size_t size), __real_malloc(size))
WRAP(calloc, ALLOCATION, NULL, (size_t count, size_t size), __real_calloc(count, size))
WRAP(realloc, ALLOCATION, NULL, (void *old, size_t size), __real_realloc(old, size))
WRAP(reallocarray, ALLOCATION, NULL, (void *old, size_t count, size_t size),
     __real_reallocarray(old, count, size))
WRAP(write, WRITE, (ssize_t)-1, (int fd, const void *data, size_t size),
     spoil(__real_write(fd, data, size), fd, data))
WRAP(fsync, WRITE, -1, (int fd), __real_fsync(fd))
WRAP(mkdir, WRITE, -1, (const char *path, mode_t mode), __real_mkdir(path, mode))
WRAP(linkat, WRITE, -1, (int from_fd, const char *from, int to_fd, const char *to, int flags),
     __real_linkat(from_fd, from, to_fd, to, flags))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

static bool go_on(const char *task, uint64_t done, uint64_t total, void *data)
{
    (void)task, (void)done, (void)total, (void)data;
    return !fails_now(STOP);
}

static struct blob object(void)
{
    return host_elf((struct host){
        fatbins(new_cubin.size ? "compute_80:v8.0" : "sm_70 sm_75 sm_80 sm_90:k=the_kept_kernel"),
        .code = text_blob("the host's code."), .is_object = true});
}

static const char *const names[] = {"k.o", "k.dist-info/RECORD", "k.whl"};

static const char *new_input(void)
{
    const char *folder = temporary_folder();
    struct blob record = text_blob("k.o,,\n");
    write_file(folder, names[0], object());
    ck_assert_int_eq(mkdir(kept_text("%s/k.dist-info", folder), 0700), 0);
    write_file(folder, names[1], record);
    write_file(
        folder, names[2],
        MEMBERS(zip_of, {"k.a", MEMBERS(archive_of, {"k.o", object()})}, {names[1], record}));
    return folder;
}

/* Returns whether all went well. `output` is NULL for working in place. */
static bool rewrite(const char *folder, const char *output, const fatinspect_device *device,
                    const char *expected_error)
{
    fatinspect_error *error = NULL;
    fatinspect_slimming request = {
        .size = sizeof request,
        .flags = output ? 0 : FATINSPECT_SLIM_IN_PLACE,
        .path = folder,
        .output = output,
        .devices = &device,
        .device_count = 1,
        .options = OPTIONS(.jobs = 1, .progress = go_on),
    };
    fatinspect_precompiling other = {
        sizeof other,    request.flags, folder,         output,    &device, 1,
        request.options, "/bin/true",   stand_in_ptxas, &new_cubin};
    fatinspect_slimmed *result =
        new_cubin.size ? fatinspect_precompile(&other, &error) : fatinspect_slim(&request, &error);
    bool is_well = result && !fatinspect_slimmed_error(result);
    if (expected_error)
        assert_error(fatinspect_slimmed_error(result), FATINSPECT_DAMAGED, expected_error);
    fatinspect_slimmed_free(result);
    fatinspect_error_free(error);
    return is_well;
}

static bool has_same_file(const char *first, const char *second, const char *name)
{
    struct blob a = read_file(kept_text("%s/%s", first, name));
    struct blob b = read_file(kept_text("%s/%s", second, name));
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static size_t count_names(const char *folder)
{
    glob_t found = {0};
    glob(kept_text("%s/{.,}[!.]*{,/[!.]*,/.[!.]*}", folder), GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

START_TEST(each_file_is_old_or_new)
{
    enum fault fault = (enum fault)(_i / 4);
    new_cubin = _i % 4 < 2 ? (struct blob){0} : cubin_of(90, "probe", 124, false);
    ck_assert_int_eq(setenv("TMPDIR", temporary_folder(), true), 0);
    const fatinspect_device *device = gpu("H100", NULL);
    const char *old = new_input();
    const char *done = new_input();
    ck_assert(rewrite(done, NULL, device, NULL));
    long failures = 0;
    for (long turn = 1;; turn++) {
        const char *input = new_input();
        const char *parent = _i % 2 ? temporary_folder() : NULL;
        const char *output = parent ? kept_text("%s/out", parent) : NULL;
        calls_left[fault] = turn;
        bool is_well = rewrite(input, output, device, NULL);
        if (atomic_exchange(&calls_left[fault], 0) > 0)
            break;
        failures += !is_well;
        if (output && !is_well && access(output, F_OK) != 0) {
            ck_assert_uint_eq(count_names(parent), 0);
            continue;
        }
        const char *result = output ? output : input;
        ck_assert_uint_eq(count_names(result), count_names(old));
        for (size_t i = 0; i < LENGTH(names); i++)
            ck_assert_msg(has_same_file(result, done, names[i]) ||
                              (!is_well && has_same_file(result, old, names[i])),
                          "failure %ld left %s wrong", turn, names[i]);
        ck_assert(has_same_file(result, old, names[0]) == has_same_file(result, old, names[1]));
    }
    ck_assert_int_gt(failures, 1);
    ck_assert(!has_same_file(done, old, names[0]));
    new_cubin.size = 0;
    unsetenv("TMPDIR");
}
END_TEST

static const struct {
    const char *bytes, *error;
} spoilings[] = {
    {"the host's code", "host code has changed"},
    {"the_kept_kernel", "an image has changed"},
    {"\x50\xed\x55\xba", "failed verification"},
};

START_TEST(the_proof_finds_a_wrong_byte)
{
    const char *folder = new_input();
    const char *old = new_input();
    to_spoil = text_blob(spoilings[_i].bytes);
    rewrite(kept_text("%s/%s", folder, names[0]), NULL, gpu("H100", NULL), spoilings[_i].error);
    to_spoil.size = 0;
    ck_assert(has_same_file(folder, old, names[0]) && has_same_file(folder, old, names[1]));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_file_is_old_or_new, 0, 4 * FAULT_COUNT);
    ADD_ROWS(tests, the_proof_finds_a_wrong_byte, spoilings);
}
