/* Every sample cut short, with extreme values in its fields, and changed at random. */
#include "exercise.h"
#include "samples.h"
#include "suite.h"

#include <stdio.h>
#include <stdlib.h>

/* The bit of each status that the files of an input have. */
static uint32_t statuses_of(struct blob bytes)
{
    fatinspect_scan *scan = fatinspect_scan_new(NULL, NULL);
    REQUIRE(fatinspect_scan_add_memory(scan, bytes.data, bytes.size, NULL, NULL));
    uint32_t statuses = 0;
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        statuses |= 1U << fatinspect_file_status(fatinspect_scan_file(scan, i));
    fatinspect_scan_free(scan);
    return statuses;
}

static bool has_ending(const char *name, const char *ending)
{
    return strcmp(strrchr(name, '.'), ending) == 0;
}

/* PTX has no length and no end mark, and an archive may have no members. */
static bool could_be_whole(struct sample sample, size_t size)
{
    if (has_ending(sample.name, ".a"))
        return size == strlen("!<arch>\n");
    if (!has_ending(sample.name, ".ptx"))
        return false;
    size_t depth = 0;
    uint8_t last = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t c = sample.bytes.data[i];
        if (c == '/' && sample.bytes.data[i + 1] == '/' && i + 1 < size)
            i += strcspn((const char *)sample.bytes.data + i, "\n");
        else if (c > ' ')
            last = c;
        depth += (size_t)((c == '{') - (c == '}'));
    }
    return size <= offset_of(sample.bytes, ".visible") || (!depth && (last == '}' || last == ';'));
}

START_TEST(a_cut_never_passes)
{
    struct sample sample = sample_at(_i);
    ck_assert_uint_eq(statuses_of(sample.bytes), 1U << FATINSPECT_OK);
    for (size_t size = 0, mark = kept_count(); size < sample.bytes.size; size++) {
        /* Without its whole signature, a file is of no known format. */
        uint32_t refusals =
            1U << FATINSPECT_DAMAGED | (size < 100 ? 1U << FATINSPECT_UNSUPPORTED : 0);
        uint32_t statuses = statuses_of(blob_of(sample.bytes.data, size));
        if (!(statuses & refusals) && !could_be_whole(sample, size))
            ck_abort_msg("%s cut to %zu bytes has the statuses %#x", sample.name, size, statuses);
        release_kept(mark);
    }
}
END_TEST

/* The whole API is used only where a change leaves the file open to it, and `thorough`. */
static void try_spoilt(struct blob bytes, bool thorough)
{
    fatinspect_scan *scan = fatinspect_scan_new(&small_limits, NULL);
    REQUIRE(fatinspect_scan_add_memory(scan, bytes.data, bytes.size, NULL, NULL));
    bool any_open = false;
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++)
        any_open |= fatinspect_file_verify(fatinspect_scan_file(scan, i), NULL);
    fatinspect_scan_free(scan);
    if (thorough && any_open)
        REQUIRE(!met(exercise_memory(bytes.data, bytes.size, &small_limits), FATINSPECT_NO_MEMORY));
}

/* A field that could be a size, an offset or a count holds a small number. All such are tried. */
START_TEST(fields_hold_at_their_edges)
{
    struct blob bytes = sample_at(_i).bytes;
    size_t tried = 0;
    for (size_t at = 0; at + 8 <= bytes.size; at += 4) {
        uint64_t word = integer_at(bytes, at, 8);
        uint64_t value = (uint32_t)word;
        bool in_header = at < 128; /* with 16-bit fields, and some that are 0 */
        if (!in_header && (!value || (value > 4 * bytes.size && value >> 16 != LOAD_ADDRESS >> 16)))
            continue;
        const uint64_t edges[][2] = {
            {0, 4},          {1, 4},          {value - 1, 4},           {value + 1, 4},
            {bytes.size, 4}, {INT32_MAX, 4},  {bytes.size - at + 1, 4}, {UINT32_MAX, 4},
            {UINT16_MAX, 2}, {UINT64_MAX, 8}, {UINT64_C(1) << 63, 8},   {-(uint64_t)at, 8}};
        for (size_t i = 0; i < LENGTH(edges); i++, tried++) {
            set_integer(bytes, at, edges[i][0], (size_t)edges[i][1]);
            try_spoilt(bytes, tried % 53 == 0);
            set_integer(bytes, at, word, 8);
        }
    }
    ck_assert_uint_gt(tried, 300);
}
END_TEST

static void mutate(struct blob bytes, uint64_t *state)
{
    size_t at = random_below(state, bytes.size);
    size_t from = random_below(state, bytes.size);
    size_t room = bytes.size - (at > from ? at : from);
    switch (random_below(state, 3)) {
    case 0:
        bytes.data[at] ^= (uint8_t)(1U << random_below(state, 8));
        break;
    case 1:
        bytes.data[at] = (uint8_t)random_below(state, 256);
        break;
    default:
        memmove(bytes.data + at, bytes.data + from, room < 16 ? room : 16);
    }
}

/* FATINSPECT_SEED picks another sequence. */
START_TEST(random_changes_break_no_promise)
{
    const char *given = getenv("FATINSPECT_SEED");
    uint64_t seed = given ? strtoull(given, NULL, 10) : 1;
    uint64_t state = seed * 1000 + (uint64_t)_i;
    struct sample sample = sample_at(_i);
    fprintf(stderr, "%s: seed %llu\n", sample.name, (unsigned long long)seed);
    uint64_t sound = exercise_memory(sample.bytes.data, sample.bytes.size, &small_limits).digest;
    size_t noticed = 0;
    for (size_t round = 0, mark = kept_count(); round < 60; round++, release_kept(mark)) {
        struct blob bytes = blob_of(sample.bytes.data, sample.bytes.size);
        for (uint64_t changes = 1 + random_below(&state, 4); changes > 0; changes--)
            mutate(bytes, &state);
        struct outcome outcome = exercise_memory(bytes.data, bytes.size, &small_limits);
        REQUIRE(!met(outcome, FATINSPECT_NO_MEMORY));
        noticed += outcome.digest != sound;
    }
    ck_assert_uint_gt(noticed, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_cut_never_passes, 0, sample_count);
    tcase_add_loop_test(tests, fields_hold_at_their_edges, 0, sample_count);
    tcase_add_loop_test(tests, random_changes_break_no_promise, 0, sample_count);
}
