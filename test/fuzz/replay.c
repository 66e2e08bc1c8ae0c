/* Runs a fuzz target over the seeds, whole and halved, with no fuzzer. A target aborts to fail. */
#include "samples.h"
#include "suite.h"
#include "target.h"

#include <glob.h>

static void replay(struct blob input)
{
    ck_assert_int_eq(LLVMFuzzerTestOneInput(input.data, input.size), 0);
    input = blob_of(input.data, input.size / 2);
    ck_assert_int_eq(LLVMFuzzerTestOneInput(input.data, input.size), 0);
}

START_TEST(holds_on_the_seeds)
{
    for (int i = 0; i < sample_count; i++)
        replay(sample_at(i).bytes);
    glob_t found;
    ck_assert_int_eq(glob(fixture_path("../test/fuzz/seeds/*"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        replay(fixture(found.gl_pathv[i] + strlen(fixture_path(""))));
    globfree(&found);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, holds_on_the_seeds);
}
