/* Our answers against what a real driver and NVIDIA's linkers did: see cubin/README.md. */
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
    if (fatinspect_answer_reason(answer) == FATINSPECT_REASON_UNRESOLVED_SYMBOL) {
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
    ck_assert_uint_eq(compare_rows("payload", FATINSPECT_DEEP), 18);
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
    tcase_add_test(tests, fits_as_nvjitlink_does);
    tcase_add_test(tests, fits_as_the_drivers_linker_does);
}
