/* What the Check suites share. All that these functions return is kept: see blob.h. */
#pragma once

#include "elf_writer.h"
#include "gpu_code.h"
#include "host_file.h"

#include <check.h>
#include <fatinspect.h>
#include <string.h>

/* Each suite defines this; main() is here. */
void add_tests(TCase *tests);

/* Runs a test for each row of a table, whose index is `_i`. */
#define ADD_ROWS(tests, test, rows) tcase_add_loop_test(tests, test, 0, (int)LENGTH(rows))

#define OPTIONS(...) (&(fatinspect_options){.size = sizeof(fatinspect_options), __VA_ARGS__})

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
#define ASSERT_LACKS(text, part) ck_assert_msg(!strstr(text, part), "\"%s\" has \"%s\"", text, part)

/* Checks the code and a part of the message of an error that is borrowed. */
void assert_error(const fatinspect_error *error, fatinspect_status code, const char *part);
/* The same for one that is the caller's, which is then cleared for the next call. */
void take_error(fatinspect_error **error, fatinspect_status code, const char *part);
/* Fails the test with the error, if there is one. */
void assert_no_error(const fatinspect_error *error);

/* These open a file named "sample", and fail the test if that fails. */
const fatinspect_file *opened(struct blob bytes);
const fatinspect_file *opened_with(struct blob bytes, const fatinspect_options *options);
const fatinspect_file *kept_file(fatinspect_file *file);
/* Checks that a file does not open, and that its error names it. Returns the error's offset. */
int64_t assert_refused(struct blob bytes, const fatinspect_options *options, fatinspect_status code,
                       const char *part);

fatinspect_scan *new_scan(const fatinspect_options *options);
const fatinspect_scan *scanned(struct blob bytes, const fatinspect_options *options);
/* Such as "sample!a.o ok, sample!b.o damaged". */
const char *files_in(const fatinspect_scan *scan);

/* Such as "sm_80 compute_80 | relocatable sm_90": the role is left out if it is "registered". */
const char *contents_of(const fatinspect_file *file);
const fatinspect_image *image_at(const fatinspect_file *file, size_t fatbin, size_t image);

/* `driver` may be NULL. */
fatinspect_device *gpu(const char *name, const char *driver);
fatinspect_answer *kept_answer(fatinspect_answer *answer);
fatinspect_answer *answer_for(const fatinspect_file *file, const fatinspect_device *device,
                              unsigned flags);
/* Such as "none no-image 209". */
const char *gist(const fatinspect_answer *answer);

/* The catalog of a file's first fatbin. `device` may be NULL. */
const fatinspect_catalog *catalog_of(const fatinspect_file *file, const fatinspect_device *device,
                                     unsigned flags);
const fatinspect_kernel *kernel_named(const fatinspect_catalog *catalog, size_t image,
                                      const char *name);
