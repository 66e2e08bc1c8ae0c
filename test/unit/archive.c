/* Static archives. */
#include "suite.h"

static struct blob object(const char *code)
{
    return host_elf((struct host){fatbins(code), .is_object = true});
}

static struct blob mixed_archive(void)
{
    return MEMBERS(archive_of, {"a.o", object("sm_80")}, {"odd.txt", text_blob("three")},
                   {"a.o", object("sm_90")},
                   {"plain-host-code-only.o", host_elf((struct host){.is_object = true})},
                   {"w.obj", host_pe((struct host){fatbins("sm_70"), .is_object = true})});
}

/* From memory, from a file, and from the temporary copy of a package's member. */
START_TEST(reads_members_wherever_the_archive_lies)
{
    struct blob bytes = _i == 2 ? gzipped(mixed_archive()) : mixed_archive();
    const char *path = write_file(temporary_folder(), "lib.a", bytes);
    fatinspect_scan *scan = new_scan(NULL);
    ck_assert(_i ? fatinspect_scan_add_paths(scan, &path, 1, NULL)
                 : fatinspect_scan_add_memory(scan, bytes.data, bytes.size, path, NULL));
    ck_assert_str_eq(files_in(scan),
                     kept_text("%s!a.o ok, %s!a.o ok, %s!plain-host-code-only.o no-gpu-code, "
                               "%s!w.obj ok",
                               path, path, path, path));
    ck_assert_uint_eq(fatinspect_scan_other_count(scan), 1);
    ck_assert_str_eq(contents_of(fatinspect_scan_file(scan, 1)), "sm_90");
    ck_assert(fatinspect_file_verify(fatinspect_scan_file(scan, 1), NULL));
}
END_TEST

START_TEST(one_bad_member_hides_no_other)
{
    struct blob archive = MEMBERS(archive_of, {"cut.o", blob_of(object("sm_80").data, 200)},
                                  {"inner.a", mixed_archive()}, {"good.o", object("sm_80")});
    ck_assert_str_eq(files_in(scanned(archive, NULL)),
                     "sample!cut.o damaged, sample!inner.a unsupported, sample!good.o ok");
}
END_TEST

START_TEST(the_index_shows_a_cut_between_members)
{
    struct blob archive = MEMBERS(archive_of, {"a.o", object("sm_80")}, {"b.o", object("sm_90")});
    archive.size = offset_of(archive, "b.o/");
    ck_assert_str_eq(files_in(scanned(archive, NULL)), "sample!a.o ok, sample damaged");
}
END_TEST

START_TEST(a_long_name_is_read_whole_up_to_the_limit)
{
    const char *name = kept_text("%0*d", 254 + _i, 0);
    struct blob archive = MEMBERS(archive_of, {name, object("sm_80")});
    const fatinspect_scan *scan = scanned(archive, OPTIONS(.max_name_length = strlen(name)));
    ck_assert_pstr_eq(fatinspect_file_member(fatinspect_scan_file(scan, 0)), name);
    scan = scanned(archive, OPTIONS(.max_name_length = _i % 2 ? 10 : strlen(name) - 1));
    ck_assert_str_eq(files_in(scan), "sample over-limit");
}
END_TEST

START_TEST(a_corrupt_header_is_damage)
{
    static const char *const headers[][2] = {
        {"a.o/            0           0     0     644     0         !\n", "header is corrupt"},
        {"a.o/            0           0     0     644     -1        `\n", "header is corrupt"},
        {"/0              0           0     0     644     0         `\n", "name is outside"},
        {"a.o/            0           0     0     644     1         `\n", "cut short"},
        {"a.o/", "cut short within a member's header"},
    };
    for (size_t i = 0; i < LENGTH(headers); i++) {
        const fatinspect_scan *scan =
            scanned(text_blob(kept_text("!<arch>\n%s", headers[i][0])), NULL);
        assert_error(fatinspect_file_error(fatinspect_scan_file(scan, 0)), FATINSPECT_DAMAGED,
                     headers[i][1]);
    }
}
END_TEST

START_TEST(refuses_a_thin_archive)
{
    const fatinspect_scan *scan = scanned(text_blob("!<thin>\n"), NULL);
    assert_error(fatinspect_file_error(fatinspect_scan_file(scan, 0)), FATINSPECT_UNSUPPORTED,
                 "a thin archive");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reads_members_wherever_the_archive_lies, 0, 3);
    tcase_add_test(tests, one_bad_member_hides_no_other);
    tcase_add_test(tests, the_index_shows_a_cut_between_members);
    tcase_add_loop_test(tests, a_long_name_is_read_whole_up_to_the_limit, 0, 4);
    tcase_add_test(tests, a_corrupt_header_is_damage);
    tcase_add_test(tests, refuses_a_thin_archive);
}
