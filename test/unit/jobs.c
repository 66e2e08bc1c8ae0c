/* Several threads give the same result as one thread. Callbacks run on the caller's thread. */
#include "exercise.h"
#include "samples.h"
#include "suite.h"

#include <pthread.h>

static struct blob many_fatbins(void)
{
    struct blob all = {0};
    for (int i = 0; i < 100; i++) {
        struct blob one =
            fatbins(kept_text("sm_%d:zstd:k=k%d,-s compute_90:k=s", 75 + i % 3 * 15, i));
        add_blob(&all, i % 17 == 5 ? patched(one, 16 + 64, 0, 1) : one);
    }
    return all;
}

START_TEST(the_outcome_is_the_same_at_any_count)
{
    const char *folder = temporary_folder();
    write_file(folder, "many.fatbin", many_fatbins());
    for (int i = 0; i < sample_count; i++)
        write_file(folder, sample_at(i).name, sample_at(i).bytes);
    struct outcome alone = exercise_path(folder, NULL);
    ck_assert(met(alone, FATINSPECT_OK) && met(alone, FATINSPECT_DAMAGED));
    for (uint32_t jobs = 2; jobs < 30; jobs *= 3)
        ck_assert_uint_eq(exercise_path(folder, OPTIONS(.jobs = jobs)).digest, alone.digest);
}
END_TEST

struct watch {
    pthread_t caller;
    uint64_t done, total;
    size_t catalogs, stop_after;
    bool impatient;
};

static bool watch_progress(const char *task, uint64_t done, uint64_t total, void *data)
{
    struct watch *watch = data;
    REQUIRE(pthread_equal(watch->caller, pthread_self()) && *task && done <= total);
    watch->done = done;
    watch->total = total;
    return !watch->impatient;
}

static bool watch_catalog(const fatinspect_catalog *catalog, void *data)
{
    struct watch *watch = data;
    REQUIRE(pthread_equal(watch->caller, pthread_self()));
    ck_assert_uint_eq(fatinspect_fatbin_index(fatinspect_catalog_fatbin(catalog)), watch->catalogs);
    return ++watch->catalogs != watch->stop_after;
}

START_TEST(a_walk_comes_in_order_and_can_be_stopped)
{
    struct watch watch = {pthread_self()};
    struct blob bytes = many_fatbins();
    const fatinspect_file *file =
        opened_with(bytes, OPTIONS(.jobs = _i / 2 ? 4 : 1, .progress = watch_progress,
                                   .progress_data = &watch));
    const fatinspect_device *device = gpu("H100", NULL);
    size_t devices = (size_t)_i % 2;
    ck_assert(fatinspect_file_walk_kernels(file, &device, devices, 0, watch_catalog, &watch, NULL));
    ck_assert_uint_eq(watch.catalogs, 100);
    ck_assert(watch.done == bytes.size && watch.total == bytes.size);

    fatinspect_error *error = NULL;
    watch = (struct watch){pthread_self(), .stop_after = 3};
    ck_assert(
        !fatinspect_file_walk_kernels(file, &device, devices, 0, watch_catalog, &watch, &error));
    take_error(&error, FATINSPECT_STOPPED, "stopped");
    ck_assert_uint_eq(watch.catalogs, 3);

    watch = (struct watch){pthread_self(), .impatient = true};
    ck_assert(
        !fatinspect_file_walk_kernels(file, &device, devices, 0, watch_catalog, &watch, &error));
    take_error(&error, FATINSPECT_STOPPED, "stopped");
    ck_assert_uint_lt(watch.catalogs, 100);
}
END_TEST

static bool count_down(const fatinspect_image *image, const void *payload, size_t size, void *left)
{
    (void)image, (void)payload, (void)size;
    return --*(int *)left;
}

START_TEST(decoding_ends_at_the_first_failure_in_order)
{
    const fatinspect_file *file = opened_with(many_fatbins(), OPTIONS(.jobs = 4));
    const fatinspect_image *images[100];
    for (size_t i = 0; i < LENGTH(images); i++)
        images[i] = image_at(file, i, 0);
    fatinspect_error *error = NULL;
    int left = 100;
    ck_assert(!fatinspect_images_read(images, LENGTH(images), count_down, &left, &error));
    take_error(&error, FATINSPECT_DAMAGED, "zstd data is corrupt");
    ck_assert_int_eq(left, 95);
    left = 1;
    ck_assert(!fatinspect_images_read(images, LENGTH(images), count_down, &left, &error));
    take_error(&error, FATINSPECT_STOPPED, "stopped");

    images[1] = image_at(opened(fatbins("sm_80")), 0, 0);
    ck_assert(!fatinspect_images_read(images, 2, count_down, &left, &error));
    take_error(&error, FATINSPECT_INVALID_ARGUMENT, "of one file");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_outcome_is_the_same_at_any_count);
    tcase_add_loop_test(tests, a_walk_comes_in_order_and_can_be_stopped, 0, 4);
    tcase_add_test(tests, decoding_ends_at_the_first_failure_in_order);
}
