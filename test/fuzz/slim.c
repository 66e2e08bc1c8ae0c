/* The writer: any file is precompiled or not, then slimmed, and what comes out is slimmed again. */
#include "target.h"

#include "gpu_code.h"
#include "rewrite/digests.h"
#include "rewrite/leftovers.h"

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

static void precompile(const char *path, const fatinspect_device *device)
{
    size_t kept = kept_count();
    struct blob cubin = cubin_of(fatinspect_device_arch(device), "probe", 124, false);
    fatinspect_precompiling request = {
        .size = sizeof request,
        .flags = FATINSPECT_PRECOMPILE_IN_PLACE | FATINSPECT_PRECOMPILE_RETARGET,
        .path = path,
        .devices = &device,
        .device_count = 1,
        .options = &small_limits,
        .ptxas = "/bin/true",
        .run = stand_in_ptxas,
        .run_data = &cubin,
    };
    fatinspect_slimmed *result = fatinspect_precompile(&request, NULL);
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    REQUIRE(!result || fatinspect_slimmed_new_size(result) == (uint64_t)status.st_size);
    fatinspect_slimmed_free(result);
    release_kept(kept);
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
    REQUIRE(setenv("TMPDIR", folder, true) == 0);
    if (size % 5)
        precompile(path, device);
    if (slim(path, device, flags))
        REQUIRE(!slim(path, device, flags));
    fatinspect_device_free(device);
    REQUIRE(unsetenv("TMPDIR") == 0);
    fatinspect_remove_all(folder);
    return 0;
}
