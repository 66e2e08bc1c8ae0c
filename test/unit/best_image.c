/* fatinspect_choose_image(). driver_truth.c compares its choices with those of a real driver. */
#include "suite.h"

enum {
    MOST_IMAGES = 4
};

/* An image is described as for fatbins(), or is the name of a recorded file, or is "junk". */
static struct blob image_of(const char *description)
{
    if (strcmp(description, "junk") == 0)
        return text_blob("This is no GPU code.");
    return strstr(description, ".cubin") || strstr(description, ".ptx")
               ? fixture(kept_text("driver-truth/images/%s", description))
               : fatbins(description);
}

/* The images are between semicolons. The device is an H100 with CUDA 12.4. */
static int choose(const char *list, const char *kernel, unsigned jit, fatinspect_answer **answer,
                  fatinspect_error **error)
{
    const void *images[MOST_IMAGES];
    size_t sizes[MOST_IMAGES];
    int count = 0;
    for (char *rest = kept_text("%s", list); rest; count++) {
        struct blob image = image_of(strsep(&rest, ";"));
        images[count] = image.data;
        sizes[count] = image.size;
    }
    fatinspect_device *device = gpu("H100", "12.4");
    fatinspect_device_set_jit(device, jit);
    return fatinspect_choose_image(images, sizes, count, kernel, device, answer, error);
}

static const struct {
    const char *images, *kernel;
    unsigned jit;
    int index;
    fatinspect_verdict verdict;
    int cuda_error;
} choices[] = {
    {"compute_80;sm_80 sm_90", NULL, 0, 1, FATINSPECT_VERDICT_NATIVE},
    {"junk;compute_80;junk", NULL, 0, 1, FATINSPECT_VERDICT_JIT},
    /* The driver reads only the first fatbin of an image. */
    {"sm_80 | sm_90;compute_80", NULL, 0, 1, FATINSPECT_VERDICT_JIT},

    {"sm_90:k=f;compute_80:k=f,g", NULL, 0, 0, FATINSPECT_VERDICT_NATIVE},
    {"sm_90:k=f;compute_80:k=f,g", "f", 0, 0, FATINSPECT_VERDICT_NATIVE},
    {"sm_90:k=f;compute_80:k=f,g", "g", 0, 1, FATINSPECT_VERDICT_JIT},
    {"sm_90:k=f;sm_80:k=f,h", "h", 0, -1, FATINSPECT_VERDICT_NONE, 500},
    {"sm_90:k=f sm_80:k=g;compute_80:k=g", "g", 0, 1, FATINSPECT_VERDICT_JIT},
    {"sm_90:k=f | sm_90:k=g;compute_80:k=g", "g", 0, 1, FATINSPECT_VERDICT_JIT},
    {"sm_90:k=_Z1fi;compute_80:k=_Z1fv", "_Z1fv", 0, 1, FATINSPECT_VERDICT_JIT},
    {"sm_90:k=_Z1fi;compute_80:k=f", "f", 0, 1, FATINSPECT_VERDICT_JIT},

    /* A bare cubin runs even where JIT is forced, but PTX then comes first. */
    {"cubin_90_124.cubin;ptx_80_7.0.ptx", NULL, FATINSPECT_JIT_FORCED, 1, FATINSPECT_VERDICT_JIT},
    {"cubin_90_124.cubin;compute_100", NULL, FATINSPECT_JIT_FORCED, 0, FATINSPECT_VERDICT_NATIVE},
    {"compute_90;sm_80", NULL, FATINSPECT_JIT_DISABLED, -1, FATINSPECT_VERDICT_NONE, 223},

    /* If no image runs, the answer is for the image that came closest. */
    {"sm_80;sm_100", NULL, 0, -1, FATINSPECT_VERDICT_NONE, 209},
    {"sm_80;compute_80:v8.8;sm_100", NULL, 0, -1, FATINSPECT_VERDICT_NONE, 222},
};

START_TEST(chooses_and_answers)
{
    fatinspect_answer *answer = NULL;
    fatinspect_error *error = NULL;
    ck_assert_int_eq(
        choose(choices[_i].images, choices[_i].kernel, choices[_i].jit, &answer, &error),
        choices[_i].index);
    assert_no_error(error);
    ck_assert_int_eq(fatinspect_answer_verdict(kept_answer(answer)), choices[_i].verdict);
    ck_assert_int_eq(fatinspect_answer_cuda_error(answer), choices[_i].cuda_error);
}
END_TEST

START_TEST(an_unread_image_is_a_failure_if_no_other_runs)
{
    fatinspect_answer *answer = answer_for(opened(fatbins("sm_90")), gpu("H100", NULL), 0);
    fatinspect_error *error = NULL;
    ck_assert_int_eq(choose("sm_80;junk;junk", NULL, 0, &answer, &error), -1);
    ck_assert_ptr_null(answer);
    take_error(&error, FATINSPECT_UNSUPPORTED, "image 1");
    ck_assert_int_eq(choose("junk", NULL, 0, NULL, NULL), -1);
    ck_assert_int_eq(choose("sm_90:k=f", "g", 0, NULL, &error), -1);
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "no image has a kernel named \"g\"");
}
END_TEST

static void assert_fails(const void *image, size_t size, fatinspect_status code, const char *part)
{
    fatinspect_error *error = NULL;
    ck_assert_int_eq(
        fatinspect_choose_image(&image, &size, 1, NULL, gpu("H100", NULL), NULL, &error), -1);
    take_error(&error, code, part);
}

START_TEST(refuses_what_is_no_image)
{
    struct blob cut = fatbins("sm_90");
    struct blob program = read_file("/proc/self/exe");
    assert_fails(cut.data, cut.size / 2, FATINSPECT_DAMAGED, "image 0");
    assert_fails(program.data, program.size, FATINSPECT_UNSUPPORTED, "image 0 is not a cubin");
    assert_fails(NULL, 1, FATINSPECT_INVALID_ARGUMENT, "");
}
END_TEST

START_TEST(refuses_bad_arguments)
{
    struct blob good = fatbins("sm_90");
    const void *image = good.data;
    const fatinspect_device *device = gpu("H100", NULL);
    const struct {
        const void *const *images;
        const size_t *sizes;
        const fatinspect_device *device;
        int count;
    } calls[] = {
        {NULL, &good.size, device, 1},    {&image, NULL, device, 1},
        {&image, &good.size, NULL, 1},    {&image, &good.size, device, 0},
        {&image, &good.size, device, -1},
    };
    for (size_t i = 0; i < LENGTH(calls); i++) {
        fatinspect_error *error = NULL;
        ck_assert_int_eq(fatinspect_choose_image(calls[i].images, calls[i].sizes, calls[i].count,
                                                 NULL, calls[i].device, NULL, &error),
                         -1);
        take_error(&error, FATINSPECT_INVALID_ARGUMENT, calls[i].count > 0 ? "" : "no image");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, chooses_and_answers, choices);
    tcase_add_test(tests, an_unread_image_is_a_failure_if_no_other_runs);
    tcase_add_test(tests, refuses_what_is_no_image);
    tcase_add_test(tests, refuses_bad_arguments);
}
