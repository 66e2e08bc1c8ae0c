/* The JSON in which conda lists a package's files. */
#include "target.h"

#include "package/conda_record.h"

static void add_length(const char *path, void *total)
{
    *(size_t *)total += strlen(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fatinspect_error *error = NULL;
    size_t total = 0;
    bool ok = fatinspect_conda_record_read((struct bytes){data, size}, add_length, &total, &error);
    REQUIRE(ok == !error && total <= size && fatinspect_error_offset(error) <= (int64_t)size);
    REQUIRE(fatinspect_error_code(error) != FATINSPECT_NO_MEMORY);
    fatinspect_error_free(error);
    return 0;
}
