/* The report of sizes. */
#include "suite.h"

static void free_sizes(void *sizes)
{
    fatinspect_sizes_free(sizes);
}

static const fatinspect_sizes *sizes_of(const fatinspect_file *file, unsigned flags)
{
    fatinspect_error *error = NULL;
    fatinspect_sizes *sizes = fatinspect_sizes_new(&file, 1, flags, &error);
    assert_no_error(error);
    return keep(sizes, free_sizes);
}

/* Each row reads LABEL*COUNT, and its note if `notes`. */
static const char *rows_of(const fatinspect_sizes *sizes, fatinspect_table table, bool notes)
{
    const char *text = "";
    const fatinspect_size_row *row;
    for (size_t i = 0; (row = fatinspect_sizes_row(sizes, table, i)); i++)
        text = kept_text("%s%s%s*%d%s", text, i ? " " : "", fatinspect_size_row_label(row),
                         (int)fatinspect_size_row_count(row),
                         notes ? kept_text(" (%s)", fatinspect_size_row_note(row)) : "");
    return text;
}

START_TEST(each_table_of_images_adds_up_to_the_file)
{
    const fatinspect_file *file = opened(fatbins("sm_90:zstd | compute_80:lz4 sm_90 sm_80"));
    const fatinspect_sizes *sizes = sizes_of(file, 0);
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_TARGET, false), "sm_80*1 sm_90*2 compute_80*1");
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_KIND, false), "cubin*3 ptx*1");
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_FATBIN, false), "#1*3 #0*1");
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_KERNEL, false), "");

    for (fatinspect_table table = 0; table <= FATINSPECT_BY_FATBIN; table++) {
        uint64_t stored = 0;
        uint64_t expanded = 0;
        const fatinspect_size_row *row;
        for (size_t i = 0; (row = fatinspect_sizes_row(sizes, table, i)); i++) {
            stored += fatinspect_size_row_stored(row);
            expanded += fatinspect_size_row_expanded(row);
        }
        for (size_t i = 0; i < 4; i++) {
            const fatinspect_image *image = image_at(file, i > 0, i ? i - 1 : 0);
            stored -= fatinspect_image_stored_size(image);
            expanded -= fatinspect_image_size(image);
        }
        ck_assert(!stored && !expanded);
    }
}
END_TEST

START_TEST(counts_kernels_families_and_duplicates)
{
    const fatinspect_sizes *sizes = sizes_of(
        opened(fatbins("sm_80:k=_Z1fIiEvv,-_Z1fIcEvv sm_90:k=_Z1fIiEvv | sm_80:k=_Z1fIiEvv,g")),
        FATINSPECT_SIZE_KERNELS);
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_KERNEL, false), "_Z1fIiEvv*3 g*1 _Z1fIcEvv*1");
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_FAMILY, false), "f*4 g*1");
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_DUPLICATE, true),
                     HAVE_DEMANGLER ? "_Z1fIiEvv*1 (void f<int>())" : "_Z1fIiEvv*1 (_Z1fIiEvv)");
    ck_assert_uint_eq(
        fatinspect_size_row_expanded(fatinspect_sizes_row(sizes, FATINSPECT_BY_FAMILY, 0)),
        3 * 32 + 16);
    ck_assert_ptr_null(fatinspect_sizes_error(sizes, 0));
}
END_TEST

START_TEST(says_what_dropping_a_target_would_cost)
{
    const fatinspect_sizes *sizes =
        sizes_of(opened(fatbins("sm_60 sm_80 sm_86 sm_120 compute_120")), FATINSPECT_SIZE_LOSSES);
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_TARGET, true),
                     "sm_60*1 (loses sm_60, sm_61) sm_80*1 (loses sm_80) sm_86*1 (loses no GPU) "
                     "sm_120*1 (needs JIT on sm_120, sm_121) compute_120*1 (may lose future GPUs)");
}
END_TEST

START_TEST(warns_near_the_link_limit)
{
    struct blob elf = host_elf((struct host){fatbins("sm_80"), .data = text_blob("x")});
    size_t header = section_header(elf, ".rodata");
    const fatinspect_size_row *row =
        fatinspect_sizes_row(sizes_of(opened(elf), 0), FATINSPECT_BY_FILE, 0);
    ck_assert_ptr_null(fatinspect_size_row_note(row));
    set_integer(elf, header + offsetof(Elf64_Shdr, sh_type), SHT_NOBITS, 4);
    set_integer(elf, header + offsetof(Elf64_Shdr, sh_size), 1900000000, 8);
    ASSERT_CONTAINS(rows_of(sizes_of(opened(elf), 0), FATINSPECT_BY_FILE, true),
                    "1.9 GB, which is 88% of the linker's limit of 2 GB");
}
END_TEST

START_TEST(reports_an_image_that_it_left_out)
{
    const fatinspect_sizes *sizes =
        sizes_of(opened(patched(fatbins("sm_80 sm_90"), 16 + 64, 0, 1)), FATINSPECT_SIZE_KERNELS);
    assert_error(fatinspect_sizes_error(sizes, 0), FATINSPECT_DAMAGED, "the sm_80 image");
    ck_assert_str_eq(rows_of(sizes, FATINSPECT_BY_KERNEL, false), "probe*1");
}
END_TEST

static const struct {
    uint64_t bytes;
    const char *text;
} amounts[] = {{0, "0 B"},
               {999, "999 B"},
               {1000, "1.0 kB"},
               {1549, "1.5 kB"},
               {999949, "1.0 MB"},
               {1550000, "1.6 MB"},
               {UINT64_MAX, "18446744.1 TB"}};

START_TEST(writes_a_size)
{
    char text[32];
    ck_assert_str_eq(fatinspect_size_in_words(amounts[_i].bytes, text, sizeof text),
                     amounts[_i].text);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_table_of_images_adds_up_to_the_file);
    tcase_add_test(tests, counts_kernels_families_and_duplicates);
    tcase_add_test(tests, says_what_dropping_a_target_would_cost);
    tcase_add_test(tests, warns_near_the_link_limit);
    tcase_add_test(tests, reports_an_image_that_it_left_out);
    ADD_ROWS(tests, writes_a_size, amounts);
}
