#include "suite.h"

#include <errno.h>
#include <stdlib.h>

void assert_error(const fatinspect_error *error, fatinspect_status code, const char *part)
{
    ck_assert_msg(error, "no error, where \"%s\" was due", part);
    const char *message = fatinspect_error_message(error);
    ck_assert_msg(fatinspect_error_code(error) == code, "\"%s\" is %s, not %s", message,
                  fatinspect_status_name(fatinspect_error_code(error)),
                  fatinspect_status_name(code));
    ASSERT_CONTAINS(message, part);
}

void take_error(fatinspect_error **error, fatinspect_status code, const char *part)
{
    assert_error(*error, code, part);
    fatinspect_error_free(*error);
    *error = NULL;
}

void assert_no_error(const fatinspect_error *error)
{
    if (error)
        ck_abort_msg("%s", fatinspect_error_message(error));
}

static void close_file(void *file)
{
    fatinspect_file_close(file);
}

const fatinspect_file *kept_file(fatinspect_file *file)
{
    return keep(file, close_file);
}

const fatinspect_file *opened_with(struct blob bytes, const fatinspect_options *options)
{
    fatinspect_error *error = NULL;
    fatinspect_file *file =
        fatinspect_file_open_memory(bytes.data, bytes.size, "sample", options, &error);
    assert_no_error(error);
    return kept_file(file);
}

const fatinspect_file *opened(struct blob bytes)
{
    return opened_with(bytes, NULL);
}

int64_t assert_refused(struct blob bytes, const fatinspect_options *options, fatinspect_status code,
                       const char *part)
{
    fatinspect_error *error = NULL;
    ck_assert_msg(!fatinspect_file_open_memory(bytes.data, bytes.size, "sample", options, &error),
                  "it opens, where \"%s\" was due", part);
    int64_t offset = fatinspect_error_offset(error);
    ASSERT_CONTAINS(fatinspect_error_message(error), "sample: ");
    take_error(&error, code, part);
    return offset;
}

static void free_scan(void *scan)
{
    fatinspect_scan_free(scan);
}

fatinspect_scan *new_scan(const fatinspect_options *options)
{
    fatinspect_error *error = NULL;
    fatinspect_scan *scan = fatinspect_scan_new(options, &error);
    assert_no_error(error);
    return keep(scan, free_scan);
}

const fatinspect_scan *scanned(struct blob bytes, const fatinspect_options *options)
{
    fatinspect_error *error = NULL;
    fatinspect_scan *scan = new_scan(options);
    fatinspect_scan_add_memory(scan, bytes.data, bytes.size, "sample", &error);
    assert_no_error(error);
    return scan;
}

const char *files_in(const fatinspect_scan *scan)
{
    const char *text = "";
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++)
        text = kept_text("%s%s%s %s", text, i ? ", " : "", fatinspect_file_path(file),
                         fatinspect_status_name(fatinspect_file_status(file)));
    return text;
}

const char *contents_of(const fatinspect_file *file)
{
    const char *text = "";
    const fatinspect_fatbin *fatbin;
    for (size_t i = 0; (fatbin = fatinspect_file_fatbin(file, i)); i++) {
        fatinspect_role role = fatinspect_fatbin_role(fatbin);
        text = i ? kept_text("%s |", text) : text;
        text = role ? kept_text("%s %s", text, fatinspect_role_name(role)) : text;
        for (size_t j = 0; j < fatinspect_fatbin_image_count(fatbin); j++)
            text = kept_text("%s %s", text, fatinspect_image_target(image_at(file, i, j)));
    }
    return text + (*text == ' ');
}

const fatinspect_image *image_at(const fatinspect_file *file, size_t fatbin, size_t image)
{
    REQUIRE(fatbin < fatinspect_file_fatbin_count(file));
    return fatinspect_fatbin_image(fatinspect_file_fatbin(file, fatbin), image);
}

static void free_device(void *device)
{
    fatinspect_device_free(device);
}

fatinspect_device *gpu(const char *name, const char *driver)
{
    fatinspect_error *error = NULL;
    fatinspect_device *device = fatinspect_device_new(name, &error);
    if (driver)
        fatinspect_device_set_driver(device, driver, &error);
    assert_no_error(error);
    return keep(device, free_device);
}

static void free_answer(void *answer)
{
    fatinspect_answer_free(answer);
}

fatinspect_answer *kept_answer(fatinspect_answer *answer)
{
    ck_assert_ptr_nonnull(answer);
    return keep(answer, free_answer);
}

fatinspect_answer *answer_for(const fatinspect_file *file, const fatinspect_device *device,
                              unsigned flags)
{
    fatinspect_error *error = NULL;
    fatinspect_answer *answer = fatinspect_file_answer(file, device, flags, &error);
    assert_no_error(error);
    return kept_answer(answer);
}

const char *gist(const fatinspect_answer *answer)
{
    return kept_text("%s %s %d", fatinspect_verdict_name(fatinspect_answer_verdict(answer)),
                     fatinspect_reason_name(fatinspect_answer_reason(answer)),
                     fatinspect_answer_cuda_error(answer));
}

static void free_catalog(void *catalog)
{
    fatinspect_catalog_free(catalog);
}

const fatinspect_catalog *catalog_of(const fatinspect_file *file, const fatinspect_device *device,
                                     unsigned flags)
{
    fatinspect_error *error = NULL;
    fatinspect_catalog *catalog = fatinspect_fatbin_kernels(fatinspect_file_fatbin(file, 0),
                                                            &device, device ? 1 : 0, flags, &error);
    assert_no_error(error);
    return keep(catalog, free_catalog);
}

const fatinspect_kernel *kernel_named(const fatinspect_catalog *catalog, size_t image,
                                      const char *name)
{
    const fatinspect_kernel *kernel;
    for (size_t i = 0; (kernel = fatinspect_catalog_kernel(catalog, image, i)); i++)
        if (strcmp(fatinspect_kernel_name(kernel), name) == 0)
            break;
    ck_assert_msg(kernel, "image %zu has no kernel %s", image, name);
    return kernel;
}

static void release_all(void)
{
    release_kept(0);
}

int main(void)
{
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 300); /* only a hang takes this long */
    tcase_add_checked_fixture(tests, NULL, release_all);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
