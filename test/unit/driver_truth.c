/* Compares our answers with what a real driver and NVIDIA's linkers did: see cubin/README.md. */
#include "suite.h"

#include <stdlib.h>

enum column {
    FILE_NAME,
    LOAD,
    GET_FUNCTION,
    LAUNCH,
    RAN_IMAGE,
    FORCED_LOAD,
    FORCED_IMAGE,
    DISABLED_LOAD,
    KNOWN_FROM,
    COLUMN_COUNT
};

/* The lines of a table after its heading. */
static char *rows_of(const char *name)
{
    struct blob table = fixture(kept_text("driver-truth/%s", name));
    add_string(&table, "");
    return strchr((char *)table.data, '\n') + 1;
}

static bool next_row(char **rows, char *fields[COLUMN_COUNT])
{
    char *line = strsep(rows, "\n");
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        fields[i] = strsep(&line, "\t");
    return fields[1] != NULL;
}

static const fatinspect_file *image_file(char **row)
{
    return opened(fixture(kept_text("driver-truth/images/%s", row[FILE_NAME])));
}

/* `image` is "-" where nothing ran. */
static void compare_load(char **row, unsigned jit, unsigned flags, const char *load,
                         const char *image)
{
    const fatinspect_file *file = image_file(row);
    fatinspect_device *device = gpu("H200", "580.178.04");
    fatinspect_device_set_jit(device, jit);
    const fatinspect_answer *whole = answer_for(file, device, flags);
    const fatinspect_answer *answer = fatinspect_answer_fatbin(whole, 0);
    const char *name = row[FILE_NAME];
    if (fatinspect_answer_reason(answer) == FATINSPECT_REASON_UNRESOLVED_SYMBOL &&
        fatinspect_image_kind(fatinspect_answer_image(answer)) == FATINSPECT_KIND_CUBIN) {
        ck_assert_str_eq(load, "0"); /* the module loads, and then none of its kernels does */
        load = row[GET_FUNCTION];
    }
    ck_assert_str_eq(kept_text("%s %u: %d", name, jit, fatinspect_answer_cuda_error(answer)),
                     kept_text("%s %u: %s", name, jit, load));
    ck_assert_int_eq(fatinspect_answer_runs(whole), strcmp(load, "0") == 0);
    if (*image != '-')
        ck_assert_str_eq(
            kept_text("%s %zu", name, fatinspect_image_index(fatinspect_answer_image(answer))),
            kept_text("%s %s", name, image));
}

static size_t compare_rows(const char *known_from, unsigned flags)
{
    size_t count = 0;
    char *row[COLUMN_COUNT];
    for (char *rows = rows_of("images.tsv"); next_row(&rows, row);) {
        if (strcmp(row[KNOWN_FROM], known_from) != 0)
            continue;
        compare_load(row, 0, flags, row[LOAD], row[RAN_IMAGE]);
        compare_load(row, FATINSPECT_JIT_FORCED, flags, row[FORCED_LOAD], row[FORCED_IMAGE]);
        compare_load(row, FATINSPECT_JIT_DISABLED, flags, row[DISABLED_LOAD], "-");
        count++;
    }
    return count;
}

START_TEST(headers_predict_the_load_and_the_image)
{
    ck_assert_uint_eq(compare_rows("headers", 0), 146);
}
END_TEST

START_TEST(decoding_agrees_where_headers_suffice)
{
    ck_assert_uint_eq(compare_rows("headers", FATINSPECT_DEEP), 146);
}
END_TEST

START_TEST(payloads_predict_the_rest)
{
    ck_assert_uint_eq(compare_rows("payload", FATINSPECT_DEEP), 20);
}
END_TEST

START_TEST(kernel_answers_predict_the_look_up)
{
    size_t failures = 0;
    char *row[COLUMN_COUNT];
    for (char *rows = rows_of("images.tsv"); next_row(&rows, row);) {
        if (*row[GET_FUNCTION] == '-' || strcmp(row[KNOWN_FROM], "gpu") == 0)
            continue;
        fatinspect_error *error = NULL;
        fatinspect_answer *answer = fatinspect_file_kernel_answer(
            image_file(row), "probe", gpu("H200", "580.178.04"), FATINSPECT_DEEP, &error);
        if (!answer) /* no image of the file has it, which is the driver's 500 too */
            take_error(&error, FATINSPECT_INVALID_ARGUMENT, "no kernel is named probe");
        int predicted = answer ? fatinspect_answer_cuda_error(kept_answer(answer)) : 500;
        ck_assert_str_eq(kept_text("%s %d", row[FILE_NAME], predicted),
                         kept_text("%s %s", row[FILE_NAME], row[GET_FUNCTION]));
        failures += predicted == 500;
    }
    ck_assert_uint_eq(failures, 8);
}
END_TEST

/* The driver failed on these fatbins, although the image with this index is sound. */
static const struct {
    const char *name;
    int index;
} sound_images[] = {
    {"cubin-other_90+ptx_80.fatbin", 1},        {"ptx_80+cubin-other_90.fatbin", 0},
    {"cubin-extern_90+ptx_80.fatbin", 1},       {"ptx_80+cubin-extern_90.fatbin", 0},
    {"ptx_80_9.0+ptx_90_9.2.fatbin", 0},        {"ptx_90_9.2+ptx_80_9.0.fatbin", 1},
    {"ptx_80_9.2+ptx_80_9.0.fatbin", 1},        {"cubin_80+ptx_80@header-says-90.fatbin", 1},
    {"cubin_90+ptx_80@first-spoilt.fatbin", 1}, {"cubin_90+ptx_80@first-spoilt-zstd.fatbin", 1},
};

static int sound_image(const char *name)
{
    for (size_t i = 0; i < LENGTH(sound_images); i++)
        if (strcmp(sound_images[i].name, name) == 0)
            return sound_images[i].index;
    return -1;
}

enum {
    FATBIN_HEADER = 16,
    MOST_IMAGES = 8
};

/* Gives each entry a fatbin of its own, or decodes each to a bare cubin or PTX text. */
static int split(struct blob whole, bool is_bare, const void **images, size_t *sizes)
{
    size_t end = FATBIN_HEADER + integer_at(whole, 8, 8);
    int count = 0;
    for (size_t at = FATBIN_HEADER; at < end; count++) {
        ck_assert_int_lt(count, MOST_IMAGES);
        size_t size = integer_at(whole, at + 4, 4) + integer_at(whole, at + 8, 8);
        struct blob header = patched(blob_of(whole.data, FATBIN_HEADER), 8, size, 8);
        struct blob part = joined(header, blob_of(whole.data + at, size));
        if (is_bare)
            part.data =
                keep(fatinspect_image_read(image_at(opened(part), 0, 0), &part.size, NULL), free);
        images[count] = part.data;
        sizes[count] = part.size;
        at += size;
    }
    return count;
}

static const struct {
    unsigned jit;
    bool is_bare;
    const char *counts;
} splits[] = {
    {0, false, "83 same, 10 better, 31 none, 3 bad PTX, 1 traps"},
    {FATINSPECT_JIT_FORCED, false, "49 same, 3 better, 71 none, 5 bad PTX, 0 traps"},
    {0, true, "80 same, 7 better, 26 none, 3 bad PTX, 1 traps"},
};

/* LTO-IR cannot be decoded, and decoding loses a patch to an entry's header or fails on damage. */
static bool has_bare_form(const char *name)
{
    return !strstr(name, "lto") && !strstr(name, "@header") && !strstr(name, "@unknown") &&
           !strstr(name, "spoilt");
}

START_TEST(chooses_as_the_driver_does_or_better)
{
    fatinspect_device *device = gpu("H200", "580.178.04");
    bool is_forced = splits[_i].jit != 0;
    fatinspect_device_set_jit(device, splits[_i].jit);
    struct {
        int same, better, none, bad_ptx, traps;
    } seen = {0};
    char *row[COLUMN_COUNT];
    for (char *rows = rows_of("images.tsv"); next_row(&rows, row);) {
        const char *name = row[FILE_NAME];
        if (!strstr(name, ".fatbin") || strstr(name, "no-entries") ||
            (splits[_i].is_bare && !has_bare_form(name)))
            continue;
        const char *ran = row[is_forced ? FORCED_IMAGE : RAN_IMAGE];
        int expected = sound_image(name);
        if (*ran != '-') {
            expected = (int)strtol(ran, NULL, 10);
            seen.same++;
        } else if (strcmp(row[is_forced ? FORCED_LOAD : LOAD], "218") == 0 &&
                   !strstr(name, "ptx-extern")) {
            /* Only compiling shows a mistake within PTX, so we choose that PTX too. */
            expected = strstr(name, "+ptx-broken") != NULL;
            seen.bad_ptx++;
        } else if (!is_forced && strcmp(row[LAUNCH], "719") == 0) {
            expected = 0; /* the driver launched this kernel, which then traps */
            seen.traps++;
        } else {
            seen.better += expected >= 0;
            seen.none += expected < 0;
        }
        const void *images[MOST_IMAGES];
        size_t sizes[MOST_IMAGES];
        struct blob whole = fixture(kept_text("driver-truth/images/%s", name));
        int count = split(whole, splits[_i].is_bare, images, sizes);
        fatinspect_error *error = NULL;
        int chosen = fatinspect_choose_image(images, sizes, count, "probe", device, NULL, &error);
        ck_assert_str_eq(kept_text("%s %d", name, chosen), kept_text("%s %d", name, expected));
        if (error && chosen < 0)
            take_error(&error, FATINSPECT_INVALID_ARGUMENT, "no image has a kernel named");
        assert_no_error(error);
    }
    ck_assert_str_eq(kept_text("%d same, %d better, %d none, %d bad PTX, %d traps", seen.same,
                               seen.better, seen.none, seen.bad_ptx, seen.traps),
                     splits[_i].counts);
}
END_TEST

/* Where sources differ or are silent: Orin and sm_88 with other Ampere code. */
static bool is_unsettled(const char *code, unsigned arch)
{
    bool older_ampere = strcmp(code, "sm_80") == 0 || strcmp(code, "sm_86") == 0;
    return (older_ampere && (arch == 87 || arch == 88)) ||
           (strcmp(code, "sm_87") == 0 && (arch == 88 || arch == 89)) ||
           (strcmp(code, "sm_88") == 0 && arch == 89);
}

static void compare_linker(const char *code, const char *accepted_for, const char *devices)
{
    const fatinspect_file *file = opened(fatbins(code));
    char *rest = kept_text("%s", devices);
    for (const char *device; (device = strsep(&rest, " "));) {
        const char *expected = "none";
        if (is_unsettled(code, (unsigned)strtoul(device, NULL, 10)))
            expected = "unknown";
        else if (strstr(kept_text(" %s ", accepted_for), kept_text(" %s ", device)))
            expected = *code == 's' ? "native" : "jit";
        fatinspect_verdict verdict =
            fatinspect_answer_verdict(answer_for(file, gpu(device, NULL), 0));
        ck_assert_str_eq(kept_text("%s on %s: %s", code, device, fatinspect_verdict_name(verdict)),
                         kept_text("%s on %s: %s", code, device, expected));
    }
}

START_TEST(fits_as_nvjitlink_does)
{
    size_t count = 0;
    char *row[COLUMN_COUNT];
    for (char *rows = rows_of("linker-matrix.tsv"); next_row(&rows, row); count++)
        compare_linker(kept_text("%s_%s", *row[0] == 'c' ? "sm" : "compute", row[1]), row[2],
                       "75 80 86 87 88 89 90 100 103 110 120 121");
    ck_assert_uint_eq(count, 46);
}
END_TEST

START_TEST(fits_as_the_drivers_linker_does)
{
    size_t count = 0;
    char *row[COLUMN_COUNT];
    for (char *rows = rows_of("driver-linker-cubins.tsv"); next_row(&rows, row); count++)
        compare_linker(kept_text("sm_%s", row[0]), row[1],
                       "50 52 60 61 70 72 75 80 86 87 88 89 90 100 101 103 110 120 121");
    ck_assert_uint_eq(count, 32);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, headers_predict_the_load_and_the_image);
    tcase_add_test(tests, decoding_agrees_where_headers_suffice);
    tcase_add_test(tests, payloads_predict_the_rest);
    tcase_add_test(tests, kernel_answers_predict_the_look_up);
    ADD_ROWS(tests, chooses_as_the_driver_does_or_better, splits);
    tcase_add_test(tests, fits_as_nvjitlink_does);
    tcase_add_test(tests, fits_as_the_drivers_linker_does);
}
