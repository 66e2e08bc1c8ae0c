/* An input exactly at a limit passes. A larger input gives an error that names the limit. */
#include "exercise.h"
#include "suite.h"

#define LIMIT(field, name) offsetof(fatinspect_options, field), name

static struct blob two_images(void)
{
    struct entry entry = {KIND_TILE, 90, 0, 0, WITH_ZSTD, blob_of(NULL, 1000), "twelve-bytes"};
    return fatbin_of((struct entry[]){entry, entry}, 2);
}

static struct blob three_fatbins(void)
{
    return fatbins("sm_80 ||");
}

static struct blob three_kernels(void)
{
    return cubin_of(90, "a,b,eight_ch", 0, false);
}

static struct blob padded_ptx(void)
{
    struct blob text = ptx_of("sm_80", "a", "7.0");
    return joined(text, blob_of(NULL, 500 - text.size));
}

static struct blob wheel(void)
{
    return MEMBERS(zip_of, {"a.ptx", padded_ptx()}, {"longest-name", blob_of(NULL, 400)});
}

static struct blob compressed_twice(void)
{
    return gzipped(zstd_packed(padded_ptx()));
}

static struct blob nested(void)
{
    return MEMBERS(tar_of, {"a.tgz", gzipped(MEMBERS(tar_of, {"b.whl", wheel()}))});
}

static const struct row {
    size_t field;
    const char *name;
    struct blob (*build)(void);
    uint64_t needed;
    const char *what;
} rows[] = {
    {LIMIT(max_image_size, "max-image-size"), two_images, 1000, "the size of an image"},
    {LIMIT(max_image_size, "max-image-size"), padded_ptx, 500, "the size of an image"},
    {LIMIT(max_total_size, "max-total-size"), two_images, 2000, "the expanded size"},
    {LIMIT(max_total_size, "max-total-size"), wheel, 900, "the unpacked size"},
    {LIMIT(max_member_size, "max-member-size"), wheel, 500, "its size"},
    {LIMIT(max_member_size, "max-member-size"), compressed_twice, 500, "its size"},
    {LIMIT(max_entries, "max-entries"), two_images, 2, "the number of images"},
    {LIMIT(max_entries, "max-entries"), three_fatbins, 3, "the number of fatbins"},
    {LIMIT(max_entries, "max-entries"), three_kernels, 3, "the number of kernels"},
    {LIMIT(max_entries, "max-entries"), wheel, 2, "the number of members"},
    {LIMIT(max_depth, "max-depth"), nested, 3, "the nesting"},
    {LIMIT(max_name_length, "max-name-length"), two_images, 12, "a name in an entry header"},
    {LIMIT(max_name_length, "max-name-length"), three_kernels, 8, "a kernel's name"},
    {LIMIT(max_name_length, "max-name-length"), wheel, 12, "a member's name"},
};

static const fatinspect_error *first_error(const struct row *row, uint64_t limit)
{
    fatinspect_options *options = OPTIONS(.jobs = 1);
    memcpy((char *)options + row->field, &limit, sizeof limit);
    const fatinspect_scan *scan = scanned(row->build(), options);
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        if (fatinspect_file_error(fatinspect_scan_file(scan, i)))
            return fatinspect_file_error(fatinspect_scan_file(scan, i));
    return NULL;
}

START_TEST(holds_at_its_edge)
{
    const struct row *row = &rows[_i];
    assert_no_error(first_error(row, row->needed));
    assert_error(
        first_error(row, row->needed - 1), FATINSPECT_OVER_LIMIT,
        kept_text("%s is over the limit %s (%d)", row->what, row->name, (int)row->needed - 1));
}
END_TEST

START_TEST(limits_a_demangled_name)
{
    struct blob cubin = cubin_of(90, "_Z1fii", 0, false); /* "f(int, int)" */
    ck_assert(!met(exercise_memory(cubin.data, cubin.size, OPTIONS(.max_demangled_size = 11)),
                   FATINSPECT_OVER_LIMIT));
    const fatinspect_file *file = opened_with(cubin, OPTIONS(.max_demangled_size = 10));
    fatinspect_error *error = NULL;
    fatinspect_fatbin_kernels(fatinspect_file_fatbin(file, 0), NULL, 0, FATINSPECT_DEMANGLE,
                              &error);
    take_error(&error, FATINSPECT_OVER_LIMIT, "max-demangled-size (10)");
    fatinspect_sizes_new(&file, 1, FATINSPECT_SIZE_KERNELS, &error);
    take_error(&error, FATINSPECT_OVER_LIMIT, "sample: the sm_90 image");
}
END_TEST

START_TEST(a_limit_in_a_payload_is_no_verdict)
{
    const fatinspect_file *file = opened_with(fatbins("sm_90:k=a,b"), OPTIONS(.max_entries = 1));
    fatinspect_error *error = NULL;
    ck_assert_ptr_null(fatinspect_file_answer(file, gpu("H100", NULL), 0, &error));
    take_error(&error, FATINSPECT_OVER_LIMIT, "max-entries");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, holds_at_its_edge, rows);
    if (HAVE_DEMANGLER)
        tcase_add_test(tests, limits_a_demangled_name);
    tcase_add_test(tests, a_limit_in_a_payload_is_no_verdict);
}
