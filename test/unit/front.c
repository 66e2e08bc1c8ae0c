/* Reading a cubin's kernels and toolkit from its front. */
#include "suite.h"

#include "core/index/glance.h"

#include <elf.h>

#define TABLE_START "\0.shstrtab\0.strtab\0.symtab"

static const uint64_t codecs[] = {0, WITH_LZ4, WITH_ZSTD};

static void release_glance(void *glance)
{
    fatinspect_glance_release(glance);
}

static const struct glance *glance_at(struct blob cubin, uint64_t codec, unsigned wishes,
                                      size_t *decoded)
{
    const fatinspect_file *file =
        opened(fatbin_of(&(struct entry){KIND_CUBIN, 90, 1, 8, codec, cubin}, 1));
    struct decoder *decoder = keep(kept_memory(sizeof *decoder), fatinspect_decoder_release);
    struct glance *glance = keep(kept_memory(sizeof *glance), release_glance);
    ck_assert(fatinspect_image_glance(image_at(file, 0, 0), decoder, wishes, glance, NULL));
    *decoded = decoder->front.image ? decoder->front.size : SIZE_MAX;
    return glance;
}

/* A real header, and a table of names that spans several blocks. The rest is noise. */
static struct blob long_front(size_t kernels)
{
    struct blob cubin = {0};
    add_bytes(&cubin, fixture("images/resources_90.cubin").data, 64);
    add_bytes(&cubin, TABLE_START, sizeof TABLE_START);
    for (size_t i = kernels; i--;) {
        add_string(&cubin, kept_text(".text.function_%zu", i));
        add_bytes(&cubin, NULL, i % 4); /* as ptxas leaves where it drops a name */
        add_string(&cubin, kept_text(".nv.constant0.kernel_%05zu", i));
    }
    add_bytes(&cubin, TABLE_START, sizeof TABLE_START);
    for (uint64_t state = 1; cubin.size < 2 << 20;)
        add_integer(&cubin, random_below(&state, 1000), 8);
    return cubin;
}

START_TEST(names_come_from_the_front_alone)
{
    size_t decoded;
    const struct glance *glance = glance_at(long_front(6000), codecs[_i], GLANCE_KERNELS, &decoded);
    ck_assert(glance->sound);
    ck_assert_uint_eq(glance->front.kernels.count, 6000);
    ck_assert_str_eq(glance->front.kernels.items[0], "kernel_00000");
    ck_assert_str_eq(glance->front.kernels.items[5999], "kernel_05999");
    ck_assert_uint_le(decoded, 1 << 19);
}
END_TEST

START_TEST(notes_give_the_toolkit_and_the_source)
{
    size_t decoded;
    const struct glance *glance =
        glance_at(fixture("images/resources_90.cubin"), codecs[_i], GLANCE_NOTES, &decoded);
    ck_assert_uint_eq(glance->code.toolkit, 13050);
    ck_assert_uint_eq(glance->code.source_arch, 90);
    ck_assert_uint_ne(decoded, SIZE_MAX);
}
END_TEST

START_TEST(another_layout_is_decoded_whole)
{
    size_t decoded;
    const struct glance *glance =
        glance_at(cubin_of(90, "b,a", 124, false), codecs[_i], GLANCE_KERNELS, &decoded);
    ck_assert(glance->sound && decoded == SIZE_MAX);
    ck_assert_uint_eq(glance->front.kernels.count, 2);
    ck_assert_str_eq(glance->front.kernels.items[0], "a");
}
END_TEST

/* As in some cubins of cuBLASLt: the section table, its names, and then the rest. */
static struct blob with_sections_first(void)
{
    static const char names[] = "\0.symtab\0.shstrtab\0.nv.constant0.b\0.nv.constant0.a";
    Elf64_Ehdr header;
    memcpy(&header, fixture("images/resources_90.cubin").data, sizeof header);
    header.e_shoff = sizeof header;
    header.e_shstrndx = 2;
    Elf64_Shdr sections[3] = {
        [2] = {.sh_offset = sizeof header + sizeof sections, .sh_size = sizeof names}};
    struct blob cubin = {0};
    add_bytes(&cubin, &header, sizeof header);
    add_bytes(&cubin, sections, sizeof sections);
    add_bytes(&cubin, names, sizeof names);
    add_string(&cubin, ".nv.constant0.is_in_the_next_table");
    add_bytes(&cubin, NULL, 2 << 20);
    return cubin;
}

START_TEST(a_section_table_at_the_front_gives_the_names)
{
    size_t decoded;
    const struct glance *glance =
        glance_at(with_sections_first(), codecs[_i], GLANCE_KERNELS, &decoded);
    ck_assert(glance->sound);
    ck_assert_uint_eq(glance->front.kernels.count, 2);
    ck_assert_str_eq(glance->front.kernels.items[0], "a");
    ck_assert_uint_le(decoded, 1 << 17);
}
END_TEST

START_TEST(a_table_that_does_not_end_gives_no_names)
{
    size_t decoded;
    const struct glance *glance =
        glance_at(blob_of(long_front(6000).data, 200000), codecs[_i], GLANCE_KERNELS, &decoded);
    ck_assert(!glance->sound && !glance->front.kernels.count);
}
END_TEST

START_TEST(damage_after_the_names_shows_each_time_in_an_expected_image)
{
    struct blob cubin = blob_of(long_front(10).data, 4096);
    const fatinspect_image *image = image_at(
        opened(fatbin_of(&(struct entry){KIND_CUBIN, 90, 1, 8, codecs[_i], cubin}, 1)), 0, 0);
    struct decoder *decoder = keep(kept_memory(sizeof *decoder), fatinspect_decoder_release);
    struct glance *glance = keep(kept_memory(sizeof *glance), release_glance);
    ck_assert(fatinspect_image_glance(image, decoder, GLANCE_KERNELS, glance, NULL));
    ck_assert(glance->sound);
    fatinspect_image_expect(image);
    for (int i = 0; i < 2; i++) {
        ck_assert(fatinspect_image_glance(image, decoder, GLANCE_KERNELS, glance, NULL));
        ck_assert(!glance->sound);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, names_come_from_the_front_alone, codecs);
    ADD_ROWS(tests, notes_give_the_toolkit_and_the_source, codecs);
    ADD_ROWS(tests, another_layout_is_decoded_whole, codecs);
    ADD_ROWS(tests, a_section_table_at_the_front_gives_the_names, codecs);
    ADD_ROWS(tests, a_table_that_does_not_end_gives_no_names, codecs);
    ADD_ROWS(tests, damage_after_the_names_shows_each_time_in_an_expected_image, codecs);
}
