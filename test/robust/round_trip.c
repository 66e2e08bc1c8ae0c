/* Random fatbins, written into each kind of file and read back. */
#include "suite.h"

#include <stdlib.h>

enum {
    MOST_FATBINS = 4,
    MOST_ENTRIES = 6
};

static const char *random_text(uint64_t *state)
{
    static const int lengths[] = {0, 0, 1, 7, 8, 200, 5000};
    int length = lengths[random_below(state, LENGTH(lengths))];
    return length ? kept_text("%0*d", length, (int)random_below(state, 10)) : NULL;
}

static struct entry random_entry(uint64_t *state)
{
    static const unsigned kinds[] = {KIND_PTX, KIND_CUBIN, KIND_TILE, 0x10};
    static const uint64_t codecs[] = {0, WITH_LZ4, WITH_ZSTD};
    static const uint64_t suffixes[] = {0, SUFFIX_A, SUFFIX_F};
    struct entry entry = {kinds[random_below(state, LENGTH(kinds))]};
    entry.arch = (unsigned)random_below(state, 300);
    entry.major = (unsigned)random_below(state, 10);
    entry.flags = codecs[random_below(state, 3)];
    entry.flags |= suffixes[random_below(state, 3)];
    entry.identifier = random_text(state);
    entry.options = random_text(state);
    entry.payload = blob_of(NULL, 8 + 8 * random_below(state, 400));
    uint64_t alphabet = 1 + random_below(state, 255);
    for (size_t i = 0; i < entry.payload.size; i++)
        entry.payload.data[i] = (uint8_t)(1 + random_below(state, alphabet));
    return entry;
}

static void compare(const fatinspect_image *image, const struct entry *entry)
{
    char suffix = entry->flags & SUFFIX_F ? 'f' : '\0';
    REQUIRE(fatinspect_image_field(image, FATINSPECT_FIELD_KIND) == entry->kind);
    REQUIRE(fatinspect_image_field(image, FATINSPECT_FIELD_MAJOR) == entry->major);
    REQUIRE(fatinspect_image_arch(image) == entry->arch);
    REQUIRE(fatinspect_image_suffix(image) == (entry->flags & SUFFIX_A ? 'a' : suffix));
    ck_assert_pstr_eq(fatinspect_image_identifier(image), entry->identifier);
    ck_assert_pstr_eq(fatinspect_image_options(image), entry->options);
    size_t size = 0;
    const void *payload = keep(fatinspect_image_read(image, &size, NULL), free);
    REQUIRE(size == entry->payload.size && memcmp(payload, entry->payload.data, size) == 0);
}

static struct blob carried(struct blob code, int carrier)
{
    struct blob object = host_elf((struct host){.relocatable = code, .is_object = true});
    const struct blob carriers[] = {
        code,
        host_elf((struct host){code}),
        without_section_table(host_elf((struct host){code})),
        host_elf((struct host){.data = joined(text_blob("odd"), code)}),
        host_pe((struct host){code}),
        MEMBERS(zip_of, {"lib.a", MEMBERS(archive_of, {"a.o", object})}),
    };
    return carriers[carrier];
}

START_TEST(what_was_written_is_read)
{
    uint64_t state = (uint64_t)_i;
    for (size_t round = 0, mark = kept_count(); round < 40; round++, release_kept(mark)) {
        struct entry entries[MOST_FATBINS][MOST_ENTRIES];
        size_t counts[MOST_FATBINS];
        size_t count = 1 + random_below(&state, MOST_FATBINS);
        struct blob code = {0};
        for (size_t i = 0; i < count; i++) {
            counts[i] = i ? random_below(&state, MOST_ENTRIES + 1) : 1;
            for (size_t j = 0; j < counts[i]; j++)
                entries[i][j] = random_entry(&state);
            add_blob(&code, fatbin_of(entries[i], counts[i]));
        }
        const fatinspect_file *file = fatinspect_scan_file(
            scanned(carried(code, _i), OPTIONS(.flags = FATINSPECT_CHECK_RECORDS)), 0);
        assert_no_error(fatinspect_file_error(file));
        ck_assert_uint_eq(fatinspect_file_fatbin_count(file), count);
        for (size_t i = 0; i < count; i++) {
            ck_assert_ptr_null(image_at(file, i, counts[i]));
            for (size_t j = 0; j < counts[i]; j++)
                compare(image_at(file, i, j), &entries[i][j]);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, what_was_written_is_read, 0, 6);
}
