/* The writer: any file is slimmed, and what comes out is opened and slimmed again. */
#include "target.h"

#include "rewrite/digests.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct digest *digest_for_some(const char *path, void *data)
{
    return strlen(path) % 2 ? data : NULL;
}

static void update_records(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct digest digest = {0};
    struct bytes record = {data, size};
    struct bytes updated;
    REQUIRE(
        fatinspect_python_record_update(record, digest_for_some, &digest, &arena, &updated, NULL));
    fatinspect_conda_record_update(record, digest_for_some, &digest, &arena, &updated, NULL);
    fatinspect_arena_release(&arena);
}

/* Returns whether the file has changed. */
static bool slim(const char *path, const fatinspect_device *device, uint64_t flags)
{
    fatinspect_error *error = NULL;
    fatinspect_slimming request = {
        .size = sizeof request,
        .flags = flags,
        .path = path,
        .devices = &device,
        .device_count = 1,
        .options = &small_limits,
    };
    fatinspect_slimmed *result = fatinspect_slim(&request, &error);
    struct stat status;
    REQUIRE(!result == !!error && stat(path, &status) == 0);
    REQUIRE(!result || fatinspect_slimmed_new_size(result) == (uint64_t)status.st_size);
    bool has_changed =
        result && fatinspect_slimmed_outcome(result) == FATINSPECT_SLIM_OUTCOME_SLIMMED;
    fatinspect_slimmed_free(result);
    fatinspect_error_free(error);
    return has_changed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    update_records(data, size);
    char folder[] = P_tmpdir "/fatinspect-fuzz-XXXXXX";
    char path[sizeof folder + 8];
    REQUIRE(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/input", folder);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);

    fatinspect_device *device = fatinspect_device_new(size % 2 ? "sm_80" : "sm_90", NULL);
    uint64_t flags = FATINSPECT_SLIM_IN_PLACE | (size % 3 ? 0 : FATINSPECT_SLIM_COMPRESS);
    REQUIRE(device);
    if (slim(path, device, flags))
        REQUIRE(!slim(path, device, flags));
    fatinspect_device_free(device);
    REQUIRE(unlink(path) == 0 && rmdir(folder) == 0);
    return 0;
}
