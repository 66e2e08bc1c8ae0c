/* Concatenated entries, Tile IR and sm_107, as CUDA 13.5 writes them. */
#include "suite.h"

#include <stdlib.h>

static const fatinspect_file *built(const char *name)
{
    return opened(fixture(kept_text("images/%s.fatbin", name)));
}

/* The answers are what an H200 with driver 580.178.04 did. */
static const struct {
    const char *name, *contents, *gist, *chosen;
} measured[] = {
    {"concat_80_90", "sm_80 sm_90", "none entry-too-new 209"},
    {"concat_ptx", "compute_75 compute_89", "none entry-too-new 209"},
    {"concat_80_90+ptx_75", "compute_75 sm_80 sm_90", "jit entry-too-new 0", "compute_75"},
    {"concat_many", "sm_90 compute_75 compute_80 sm_100 sm_103 sm_107 sm_120",
     "native cubin-fits 0", "sm_90"},
    {"tile_ir", "tile_90", "none entry-too-new 209"},
    {"tile_ir+ptx_75", "tile_90 compute_75", "jit ptx-fits 0", "compute_75"},
    {"tile_cubin+tile_ir", "sm_90 tile_90", "native cubin-fits 0", "sm_90"},
};

START_TEST(agrees_with_driver_580)
{
    const fatinspect_file *file = built(measured[_i].name);
    ck_assert_str_eq(contents_of(file), measured[_i].contents);
    ck_assert(fatinspect_file_verify(file, NULL));
    for (unsigned flags = 0; flags <= FATINSPECT_DEEP; flags += FATINSPECT_DEEP) {
        const fatinspect_answer *answer =
            fatinspect_answer_fatbin(answer_for(file, gpu("H200", "580.178.04"), flags), 0);
        const fatinspect_image *chosen = fatinspect_answer_image(answer);
        ck_assert_str_eq(gist(answer), measured[_i].gist);
        ck_assert_pstr_eq(chosen ? fatinspect_image_target(chosen) : NULL, measured[_i].chosen);
    }
}
END_TEST

static const struct {
    const char *name, *gpu, *driver, *gist;
    unsigned oldest_driver;
} reasoned[] = {
    {"concat_80_90", "H200", "590", "unknown driver-unsettled -1", 13020},
    {"concat_80_90", "H200", "595", "native cubin-fits 0", 13020},
    {"tile_ir", "T4", NULL, "none no-image 209", 0},
    {"concat_80_90", "T4", NULL, "none no-image 209", 0},
    {"concat_80_90+ptx_75", "H200", NULL, "native cubin-fits 0", 13000},
    {"concat_many", "Rubin", NULL, "native cubin-fits 0", 13040},
    {"tile_ir", "H200", NULL, "unknown undecoded-entry -1", 0},
    {"tile_ir+ptx_75", "H200", "620", "unknown undecoded-entry -1", 13000},
    {"rubin", "Rubin", "615", "native cubin-fits 0", 13040},
    {"rubin", "Rubin", "580", "none driver-predates-gpu 100", 13040},
    {"rubin", "B300", NULL, "none no-image 209", 0},
};

START_TEST(is_unknown_where_nothing_settles_it)
{
    const fatinspect_answer *answer = answer_for(
        built(reasoned[_i].name), gpu(reasoned[_i].gpu, reasoned[_i].driver), FATINSPECT_DEEP);
    ck_assert_str_eq(gist(answer), reasoned[_i].gist);
    ck_assert_uint_eq(fatinspect_answer_oldest_driver(answer), reasoned[_i].oldest_driver);
}
END_TEST

START_TEST(advises_on_concatenated_entries)
{
    const fatinspect_answer *answer = answer_for(built("concat_80_90"), gpu("H200", "580"), 0);
    char text[FATINSPECT_TEXT_SIZE];
    ASSERT_CONTAINS(fatinspect_answer_advice(answer, text, sizeof text), "Upgrade to driver 595");
    ASSERT_CONTAINS(text, "without --concat");
}
END_TEST

static bool compare_with_single(const fatinspect_image *image, const void *payload, size_t size,
                                void *count)
{
    size_t single_size = 0;
    void *single = keep(fatinspect_image_read(image, &single_size, NULL), free);
    ck_assert_uint_eq(size, single_size);
    ck_assert_mem_eq(payload, single, size + 1);
    if (fatinspect_image_kind(image) == FATINSPECT_KIND_CUBIN)
        ck_assert_str_eq(contents_of(opened(blob_of(payload, size))),
                         fatinspect_image_target(image));
    ++*(size_t *)count;
    return true;
}

START_TEST(concatenated_images_come_out_whole_in_any_order)
{
    const fatinspect_file *file = built("concat_many");
    static const size_t order[] = {3, 4, 6, 5, 1, 2, 0, 4};
    const fatinspect_image *images[LENGTH(order)];
    for (size_t i = 0; i < LENGTH(order); i++)
        images[i] = image_at(file, 0, order[i]);
    size_t count = 0;
    ck_assert(fatinspect_images_read(images, LENGTH(order), compare_with_single, &count, NULL));
    ck_assert_uint_eq(count, LENGTH(order));
}
END_TEST

START_TEST(concatenated_images_share_their_stored_size)
{
    struct blob bytes = fixture("images/concat_80_90.fatbin");
    const fatinspect_file *file = opened(bytes);
    ck_assert_uint_eq(fatinspect_image_stored_size(image_at(file, 0, 0)) +
                          fatinspect_image_stored_size(image_at(file, 0, 1)),
                      integer_at(bytes, FIRST_COMPRESSED_SIZE, 4));
    ck_assert_uint_eq(fatinspect_image_field(image_at(file, 0, 1), FATINSPECT_FIELD_CONCAT_OFFSET),
                      16);
}
END_TEST

START_TEST(a_wrong_table_is_damage)
{
    struct blob bytes = fixture("images/concat_80_90.fatbin");
    size_t count = 16 + integer_at(bytes, FIRST_DESCRIPTOR, 4);
    assert_refused(patched(bytes, count, 0, 4), NULL, FATINSPECT_DAMAGED, "no table");
    assert_refused(patched(bytes, count, 1, 4), NULL, FATINSPECT_DAMAGED, "more headers");
    assert_refused(patched(bytes, count, 3, 4), NULL, FATINSPECT_DAMAGED, "outside it");
    assert_refused(patched(bytes, count + 12, 6000, 4), NULL, FATINSPECT_DAMAGED, "outside it");
}
END_TEST

START_TEST(tile_ir_can_be_extracted)
{
    size_t size;
    void *payload =
        keep(fatinspect_image_read(image_at(built("tile_ir"), 0, 0), &size, NULL), free);
    ck_assert_mem_eq(payload, "\177TileIR", 8);
    ck_assert_str_eq(contents_of(built("rubin")), "sm_107f sm_107a");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, agrees_with_driver_580, measured);
    ADD_ROWS(tests, is_unknown_where_nothing_settles_it, reasoned);
    tcase_add_test(tests, advises_on_concatenated_entries);
    tcase_add_test(tests, concatenated_images_come_out_whole_in_any_order);
    tcase_add_test(tests, concatenated_images_share_their_stored_size);
    tcase_add_test(tests, a_wrong_table_is_damage);
    tcase_add_test(tests, tile_ir_can_be_extracted);
}
