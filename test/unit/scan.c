/* Paths, descriptors, folders and packages, as the library sees them. */
#include "suite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Makes a new folder the working one. Each test runs in a process of its own. */
static void enter_folder(void)
{
    ck_assert_int_eq(chdir(temporary_folder()), 0);
}

static const fatinspect_scan *scan_of(const char *path, const fatinspect_options *options)
{
    fatinspect_scan *scan = new_scan(options);
    ck_assert(fatinspect_scan_add_paths(scan, &path, 1, NULL));
    return scan;
}

static int pipe_with(struct blob bytes)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], bytes.data, bytes.size), (ssize_t)bytes.size);
    close(ends[1]);
    return ends[0];
}

START_TEST(opens_a_path_a_descriptor_or_a_pipe)
{
    struct blob elf = host_elf((struct host){fatbins("sm_80:zstd")});
    const char *path = write_file(temporary_folder(), "a.so", elf);
    int fds[] = {open(path, O_RDONLY), pipe_with(elf)};
    lseek(fds[0], 7, SEEK_SET);
    const fatinspect_file *files[] = {kept_file(fatinspect_file_open(path, NULL, NULL)),
                                      kept_file(fatinspect_file_open_fd(fds[0], NULL, NULL, NULL)),
                                      kept_file(fatinspect_file_open_fd(fds[1], "-", NULL, NULL))};
    ck_assert_int_eq(lseek(fds[0], 0, SEEK_CUR), 7);
    ck_assert(close(fds[0]) == 0 && close(fds[1]) == 0);
    for (size_t i = 0; i < LENGTH(files); i++) {
        ck_assert(fatinspect_file_verify(files[i], NULL));
        ck_assert_str_eq(contents_of(files[i]), "sm_80");
        ck_assert_uint_eq(fatinspect_file_size(files[i]), elf.size);
    }
}
END_TEST

START_TEST(says_why_it_cannot_open_something)
{
    enter_folder();
    fatinspect_error *error = NULL;
    ck_assert_int_eq(mkfifo("fifo", 0600), 0);
    fatinspect_file_open("fifo", NULL, &error);
    take_error(&error, FATINSPECT_UNREADABLE, "fifo: is not a regular file");
    fatinspect_file_open(".", NULL, &error);
    take_error(&error, FATINSPECT_UNSUPPORTED, "is a folder");
    fatinspect_file_open_fd(-1, NULL, NULL, &error);
    take_error(&error, FATINSPECT_UNREADABLE, "Bad file descriptor");
    fatinspect_file_open_fd(pipe_with(text_blob("")), NULL, NULL, &error);
    take_error(&error, FATINSPECT_DAMAGED, "is empty");
    fatinspect_file_open_fd(pipe_with(fatbins("sm_80")), NULL, OPTIONS(.max_member_size = 9),
                            &error);
    take_error(&error, FATINSPECT_OVER_LIMIT, "the stream is over the limit max-member-size");
    setenv("TMPDIR", "absent", 1);
    fatinspect_file_open_fd(pipe_with(fatbins("sm_80")), NULL, NULL, &error);
    take_error(&error, FATINSPECT_UNREADABLE, "a temporary copy in absent");
    ck_assert_str_eq(files_in(scan_of("absent", NULL)), "absent unreadable");
}
END_TEST

START_TEST(walks_a_folder_in_order_and_takes_each_file_once)
{
    enter_folder();
    ck_assert(!mkdir("top", 0700) && !mkdir("top/sub", 0700) && !mkfifo("top/fifo", 0600));
    write_file("top", "z.fatbin", fatbins("sm_80"));
    write_file("top", "notes.txt", text_blob("no binary"));
    write_file("top/sub", "cut.so", text_blob("\177ELF"));
    ck_assert(!symlink("z.fatbin", "top/a.link") && !symlink("..", "top/sub/loop") &&
              !symlink("absent", "top/dangling") && !link("top/z.fatbin", "top/zz.hard"));
    const fatinspect_scan *scan = scan_of("top", NULL);
    ck_assert_str_eq(files_in(scan), "top/sub/cut.so damaged, top/z.fatbin ok");
    ck_assert_uint_eq(fatinspect_scan_other_count(scan), 1);
    ck_assert_str_eq(fatinspect_scan_warning(scan, 0), "top/fifo: skipped, not a regular file");
    ASSERT_CONTAINS(fatinspect_scan_warning(scan, 1), "top/dangling: skipped");
    ck_assert_ptr_null(fatinspect_scan_warning(scan, 2));

    /* The file is opened again to be decoded, from wherever the program is by then. */
    ck_assert_int_eq(chdir("/"), 0);
    ck_assert(fatinspect_file_verify(fatinspect_scan_file(scan, 1), NULL));
}
END_TEST

static struct blob package(void)
{
    struct blob inner = MEMBERS(tar_of, {"./lib/b.so", host_elf((struct host){fatbins("sm_90")})});
    return MEMBERS(zip_of, {"lib/a.fatbin", fatbins("sm_80")}, {"README", text_blob("prose")},
                   {"pkg.tar.zst", zstd_packed(inner)});
}

static const struct {
    const char *include[2], *exclude[2], *files;
} patterns[] = {
    {{NULL}, {NULL}, "sample!lib/a.fatbin ok, sample!pkg.tar.zst!lib/b.so ok"},
    {{"*.so"}, {NULL}, "sample!pkg.tar.zst!lib/b.so ok"},
    {{NULL}, {"*.zst"}, "sample!lib/a.fatbin ok"},
    {{NULL}, {"sample!lib/"}, "sample!pkg.tar.zst!lib/b.so ok"},
    {{"lib"}, {"[!b].*"}, "sample!pkg.tar.zst!lib/b.so ok"},
    {{"ib"}, {NULL}, ""},
};

START_TEST(picks_members_by_pattern)
{
    const fatinspect_scan *scan = scanned(
        package(), OPTIONS(.include = patterns[_i].include, .exclude = patterns[_i].exclude));
    ck_assert_str_eq(files_in(scan), patterns[_i].files);
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        ck_assert(fatinspect_file_verify(fatinspect_scan_file(scan, i), NULL));
}
END_TEST

START_TEST(reads_a_package_from_a_pipe_or_passes_it_over)
{
    fatinspect_scan *scan = new_scan(NULL);
    ck_assert(fatinspect_scan_add_fd(scan, pipe_with(package()), "sample", NULL));
    ck_assert_str_eq(files_in(scan), patterns[0].files);
    ck_assert_str_eq(files_in(scanned(package(), OPTIONS(.flags = FATINSPECT_SKIP_PACKAGES))), "");
}
END_TEST

START_TEST(verifies_checksums)
{
    struct blob zip = package();
    zip.data[offset_of(zip, "prose")] ^= 1;
    ASSERT_CONTAINS(files_in(scanned(zip, NULL)), "a.fatbin ok, sample!README damaged, sample!pkg");

    struct blob gzip = gzipped(fatbins("sm_80"));
    struct blob padded = joined(joined(gzip, gzip), blob_of(NULL, 9));
    ck_assert_str_eq(contents_of(fatinspect_scan_file(scanned(padded, NULL), 0)), "sm_80 | sm_80");
    gzip.data[gzip.size - 8] ^= 1;
    ck_assert_str_eq(files_in(scanned(gzip, NULL)), "sample damaged");
    ck_assert_str_eq(files_in(scanned(gzipped(text_blob("text")), NULL)), "sample unsupported");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, opens_a_path_a_descriptor_or_a_pipe);
    tcase_add_test(tests, says_why_it_cannot_open_something);
    tcase_add_test(tests, walks_a_folder_in_order_and_takes_each_file_once);
    ADD_ROWS(tests, picks_members_by_pattern, patterns);
    tcase_add_test(tests, reads_a_package_from_a_pipe_or_passes_it_over);
    tcase_add_test(tests, verifies_checksums);
}
