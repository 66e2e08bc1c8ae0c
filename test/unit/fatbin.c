/* Fatbin headers, entry headers and payloads. */
#include "suite.h"

#include <stdlib.h>

START_TEST(reads_each_field_of_an_entry)
{
    struct blob text = ptx_of("sm_100f", "probe", "8.8");
    struct entry entry = {KIND_PTX, 100, 8, 8, WITH_LZ4 | SUFFIX_F, text, "a.cu", "-O3"};
    struct blob bytes = joined(joined(fatbins("sm_80"), blob_of(NULL, 304)), fatbin_of(&entry, 1));
    const fatinspect_file *file = opened(bytes);
    ck_assert_str_eq(fatinspect_format_name(fatinspect_file_format(file)), "fatbin");
    ck_assert_ptr_null(fatinspect_file_machine(file));
    ck_assert_str_eq(contents_of(file), "sm_80 | compute_100f");

    const fatinspect_fatbin *fatbin = fatinspect_file_fatbin(file, 1);
    uint64_t offset = fatinspect_fatbin_offset(fatbin);
    ck_assert_uint_eq(offset, fatbins("sm_80").size + 304);
    ck_assert_uint_eq(fatinspect_fatbin_size(fatbin), bytes.size - offset);
    ck_assert(!fatinspect_fatbin_is_bare(fatbin) && !fatinspect_fatbin_section(fatbin));

    const fatinspect_image *image = image_at(file, 1, 0);
    ck_assert_int_eq(fatinspect_image_suffix(image), 'f');
    ck_assert_uint_eq(fatinspect_image_ptx_version(image), 8080);
    ck_assert_str_eq(fatinspect_compression_name(fatinspect_image_compression(image)), "lz4");
    ck_assert_str_eq(fatinspect_image_identifier(image), "a.cu");
    ck_assert_str_eq(fatinspect_image_options(image), "-O3");
    ck_assert_uint_eq(fatinspect_image_field(image, FATINSPECT_FIELD_OFFSET), offset + 16);
    ck_assert_uint_eq(fatinspect_image_field(image, FATINSPECT_FIELD_KIND), KIND_PTX);
    ck_assert_uint_eq(fatinspect_image_field(image, 99), 0);
}
END_TEST

START_TEST(reports_what_it_does_not_know)
{
    const fatinspect_file *file = opened(fatbins("unknown_90 sm_250 lto_80"));
    ck_assert_str_eq(contents_of(file), "unknown_90 sm_250 lto_80");
    ck_assert(!fatinspect_image_is_extractable(image_at(file, 0, 2)));
    fatinspect_error *error = NULL;
    size_t size;
    ck_assert_ptr_null(fatinspect_image_read(image_at(file, 0, 2), &size, &error));
    take_error(&error, FATINSPECT_UNSUPPORTED, "obfuscated");

    file = opened(patched(fatbins("sm_90:lz4"), FIRST_FLAGS, 0x1011, 8));
    ck_assert_str_eq(gist(answer_for(file, gpu("H100", NULL), 0)), "unknown undecoded-entry -1");
    ck_assert_ptr_null(fatinspect_image_read(image_at(file, 0, 0), &size, &error));
    take_error(&error, FATINSPECT_UNSUPPORTED, "its compression is not known");
}
END_TEST

static const struct {
    size_t offset, width;
    uint64_t value;
    fatinspect_status status;
    const char *message;
    int64_t error_offset;
} spoilt[] = {
    {4, 2, 2, FATINSPECT_UNSUPPORTED, "fatbin version 2", 0},
    {6, 2, 24, FATINSPECT_DAMAGED, "impossible header size 24", 0},
    {8, 8, 1 << 20, FATINSPECT_DAMAGED, "claims 1048576 bytes", 0},
    {FIRST_HEADER_SIZE, 4, 63, FATINSPECT_DAMAGED, "impossible header size 63", 16},
    {FIRST_PADDED_SIZE, 8, UINT64_MAX, FATINSPECT_DAMAGED, "past the end of its fatbin", 16},
    {FIRST_COMPRESSED_SIZE, 4, 9999, FATINSPECT_DAMAGED, "exceeds its payload", 16},
    {FIRST_EXPANDED_SIZE, 8, 0, FATINSPECT_DAMAGED, "has no payload", 16},
};

START_TEST(says_where_a_header_is_wrong)
{
    struct blob bytes =
        patched(fatbins("sm_90:zstd"), spoilt[_i].offset, spoilt[_i].value, spoilt[_i].width);
    ck_assert_int_eq(assert_refused(bytes, NULL, spoilt[_i].status, spoilt[_i].message),
                     spoilt[_i].error_offset);
}
END_TEST

static const struct {
    const char *code;
    size_t offset;
    int change;
    const char *message;
} payloads[] = {
    {"sm_90:zstd", FIRST_EXPANDED_SIZE, 1, "does not expand to the size in its header"},
    {"sm_90:zstd", FIRST_COMPRESSED_SIZE, -1, "zstd data is corrupt"},
    {"sm_90:lz4", FIRST_EXPANDED_SIZE, -1, "LZ4 data is corrupt"},
    {"sm_90:lz4", FIRST_EXPANDED_SIZE, 1, "LZ4 data is corrupt"},
    {"sm_90:lz4", FIRST_EXPANDED_SIZE, 1 << 29, "LZ4 data cannot expand"},
    {"sm_90", 16 + 64, 1, "does not start with a cubin's ELF header"},
    {"sm_80", FIRST_ARCH, 10, "it really holds sm_80 code"},
};

START_TEST(decoding_finds_what_headers_hide)
{
    struct blob bytes = fatbins(payloads[_i].code);
    size_t at = payloads[_i].offset;
    set_integer(bytes, at, integer_at(bytes, at, 4) + (uint64_t)payloads[_i].change, 4);
    const fatinspect_file *file = opened(bytes);
    fatinspect_error *error = NULL;
    ck_assert(!fatinspect_file_verify(file, &error));
    ASSERT_CONTAINS(fatinspect_error_message(error), "sample: the sm_90 image at offset 16: ");
    take_error(&error, FATINSPECT_DAMAGED, payloads[_i].message);

    const fatinspect_answer *answer = answer_for(file, gpu("H100", NULL), FATINSPECT_DEEP);
    ck_assert_int_eq(fatinspect_answer_verdict(answer), FATINSPECT_VERDICT_NONE);
    assert_error(fatinspect_answer_damage(answer), FATINSPECT_DAMAGED, payloads[_i].message);
}
END_TEST

static const struct {
    const char *name, *target;
    unsigned toolkit;
} built[] = {
    {"cubin_50_129.cubin", "sm_50", 12090},
    {"cubin_90a_120.cubin", "sm_90a", 12000},
    {"cubin_90_124.cubin", "sm_90", 12040},
    {"cubin_90a_132.cubin", "sm_90a", 13020},
    {"cubin_100a.cubin", "sm_100a", 13000},
    {"cubin_100f.cubin", "sm_100f", 13000},
    {"cubin_100f.fatbin", "sm_100f", 13000},
    {"cubin_90_120@lz4.fatbin", "sm_90", 12000},
    {"cubin_90_132@size.fatbin", "sm_90", 13020},
    {"ptx_80_7.0.fatbin", "compute_80", 11000},
    {"lto_90.fatbin", "lto_90", 0},
};

START_TEST(knows_target_and_toolkit_of_real_output)
{
    const fatinspect_file *file =
        opened(fixture(kept_text("driver-truth/images/%s", built[_i].name)));
    unsigned toolkit;
    ck_assert_str_eq(contents_of(file), built[_i].target);
    ck_assert(fatinspect_file_toolkit(file, &toolkit, NULL) && fatinspect_file_verify(file, NULL));
    ck_assert_uint_eq(toolkit, built[_i].toolkit);
}
END_TEST

START_TEST(every_compression_gives_the_same_bytes)
{
    static const char *const modes[] = {"none", "speed", "balance", "size"};
    const void *first = NULL;
    for (size_t i = 0; i < LENGTH(modes); i++) {
        const fatinspect_file *file =
            opened(fixture(kept_text("driver-truth/images/ptx_80@%s.fatbin", modes[i])));
        size_t size = 0;
        const char *text = keep(fatinspect_image_read(image_at(file, 0, 0), &size, NULL), free);
        ASSERT_CONTAINS(text, ".target sm_80");
        ck_assert_uint_eq(size, strlen(text));
        ck_assert_str_eq(text, first ? first : text);
        first = text;
    }
}
END_TEST

START_TEST(an_empty_fatbin_hides_no_other)
{
    ck_assert_str_eq(contents_of(opened(fatbins("| sm_80"))), "| sm_80");
    assert_refused(patched(fatbins("| sm_80"), 16 + 8, 0, 8), NULL, FATINSPECT_DAMAGED, "magic");
}
END_TEST

START_TEST(tells_other_files_apart)
{
    assert_refused(text_blob(""), NULL, FATINSPECT_DAMAGED, "is empty");
    assert_refused(text_blob("\177EL"), NULL, FATINSPECT_DAMAGED, "cut short");
    assert_refused(text_blob("hello, world\n"), NULL, FATINSPECT_UNSUPPORTED, "not a format");
    assert_refused(gzipped(fatbins("sm_80")), NULL, FATINSPECT_UNSUPPORTED, "is a package");
    assert_refused(joined(fatbins("sm_80"), text_blob("trailing text, no padding")), NULL,
                   FATINSPECT_DAMAGED, "magic number");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, reads_each_field_of_an_entry);
    tcase_add_test(tests, reports_what_it_does_not_know);
    ADD_ROWS(tests, says_where_a_header_is_wrong, spoilt);
    ADD_ROWS(tests, decoding_finds_what_headers_hide, payloads);
    ADD_ROWS(tests, knows_target_and_toolkit_of_real_output, built);
    tcase_add_test(tests, every_compression_gives_the_same_bytes);
    tcase_add_test(tests, an_empty_fatbin_hides_no_other);
    tcase_add_test(tests, tells_other_files_apart);
}
