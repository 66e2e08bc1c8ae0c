/* A file that changes while it is in use gives an error, never a crash or a mixed result. */
#include "exercise.h"
#include "suite.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum change {
    SHRINKS,
    GROWS,
    REWRITTEN,
    CHANGE_COUNT
};

static struct blob library(const char *code)
{
    return host_elf((struct host){fatbins(code)});
}

/* Its time is set back, so that a change shows however coarse the clock is. */
static const char *old_file(const char *folder, struct blob bytes)
{
    const char *path = write_file(folder, "lib.so", bytes);
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    return path;
}

static void apply(enum change change, const char *folder)
{
    struct blob other = library("sm_80 | sm_70");
    if (change != REWRITTEN)
        other = change == SHRINKS ? blob_of(other.data, 100) : joined(other, other);
    write_file(folder, "lib.so", other);
}

static const fatinspect_file *in_scan(const char *path, const fatinspect_options *options)
{
    fatinspect_scan *scan = new_scan(options);
    ck_assert(fatinspect_scan_add_paths(scan, &path, 1, NULL));
    return fatinspect_scan_file(scan, fatinspect_scan_file_count(scan) - 1);
}

START_TEST(a_change_after_opening_is_reported)
{
    const char *folder = temporary_folder();
    const char *path = old_file(folder, library("sm_90 | sm_75"));
    const fatinspect_file *files[] = {kept_file(fatinspect_file_open(path, NULL, NULL)),
                                      in_scan(path, NULL)};
    apply((enum change)_i, folder);
    for (size_t i = 0; i < LENGTH(files); i++) {
        fatinspect_error *error = NULL;
        ck_assert_ptr_null(fatinspect_file_answer(files[i], gpu("H100", NULL), 0, &error));
        take_error(&error, FATINSPECT_UNREADABLE, "the file changed");
        ck_assert(!met(exercise_file(files[i]), FATINSPECT_DAMAGED));
    }
}
END_TEST

START_TEST(a_replaced_file_is_not_mistaken_for_the_old_one)
{
    const char *folder = temporary_folder();
    const char *path = old_file(folder, library("sm_90"));
    const fatinspect_file *held = kept_file(fatinspect_file_open(path, NULL, NULL));
    const fatinspect_file *let_go = in_scan(path, NULL);
    ck_assert_int_eq(rename(old_file(temporary_folder(), library("sm_80")), path), 0);
    fatinspect_error *error = NULL;
    ck_assert(fatinspect_file_verify(held, NULL));
    ck_assert(!fatinspect_file_verify(let_go, &error));
    take_error(&error, FATINSPECT_UNREADABLE, "the file changed");
    ck_assert_int_eq(unlink(path), 0);
    ck_assert(!fatinspect_file_verify(let_go, &error));
    take_error(&error, FATINSPECT_UNREADABLE, "No such file");
}
END_TEST

struct meddler {
    const char *folder;
    enum change change;
};

static bool meddle(const char *task, uint64_t done, uint64_t total, void *data)
{
    (void)task, (void)done, (void)total;
    struct meddler *meddler = data;
    if (meddler->folder)
        apply(meddler->change, meddler->folder);
    meddler->folder = NULL;
    return true;
}

/* The first report of progress comes in the midst of the package. */
START_TEST(a_change_during_a_scan_is_reported)
{
    struct meddler meddler = {temporary_folder(), (enum change)_i};
    const char *path = old_file(meddler.folder, MEMBERS(tar_of, {"a", blob_of(NULL, 1 << 20)}));
    const fatinspect_file *file =
        in_scan(path, OPTIONS(.progress = meddle, .progress_data = &meddler));
    assert_error(fatinspect_file_error(file), FATINSPECT_UNREADABLE, "the file changed");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_change_after_opening_is_reported, 0, CHANGE_COUNT);
    tcase_add_test(tests, a_replaced_file_is_not_mistaken_for_the_old_one);
    tcase_add_loop_test(tests, a_change_during_a_scan_is_reported, 0, CHANGE_COUNT);
}
