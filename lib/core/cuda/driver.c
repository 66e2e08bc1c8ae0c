#include "core/cuda/driver.h"

#include "core/base/optional_library.h"
#include "core/target/cuda_error.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    struct driver_api api;
    fatinspect_status status;
    char problem[1024];
    _Atomic bool was_started;
    unsigned jit; /* the driver reads its switches once, at the start */
} state;

static const char *from_environment(const char *name, const void *data)
{
    (void)data;
    return getenv(name);
}

unsigned fatinspect_own_jit_switches(void)
{
    return fatinspect_jit_switches(from_environment, NULL);
}

#define NEEDED(name, ...) {#name, &state.api.name},
#define NEWER(name, ...) {#name, &state.api.name, .may_be_absent = true},
static struct optional_library libcuda =
    OPTIONAL_LIBRARY("libcuda.so.1", DRIVER_CALLS(NEEDED) NEWER_DRIVER_CALLS(NEWER));

static void explain_no_device(struct text *text)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        SENTENCE(text,
                 "the driver shows no GPU, with CUDA_VISIBLE_DEVICES set to '%.200s'; unset or "
                 "correct that variable",
                 visible);
    else
        SENTENCE(text, "the driver is installed but finds no GPU; check nvidia-smi. In a "
                       "container, check that the GPU is passed in (docker run --gpus all)");
}

static void explain_start(CUresult result, struct text *text)
{
    Dl_info where = {.dli_fname = "libcuda.so.1"};
    dladdr(*(void **)&state.api.cuInit, &where);
    const char *meaning = fatinspect_cuda_error_text((int)result);
    switch (result) {
    case CUDA_NO_DEVICE:
        state.status = FATINSPECT_NO_DEVICE;
        explain_no_device(text);
        break;
    case CUDA_STUB_LIBRARY:
        SENTENCE(text,
                 "%.500s is the toolkit's stub library, which is only for linking (error 34); "
                 "remove its folder from LD_LIBRARY_PATH",
                 where.dli_fname);
        break;
    case CUDA_DRIVER_MISMATCH:
        SENTENCE(text,
                 "%.500s does not match the kernel module (error 803); reboot after a driver "
                 "upgrade, or remove a cuda-compat package that is older than the driver",
                 where.dli_fname);
        break;
    case CUDA_COMPAT_NOT_SUPPORTED:
        SENTENCE(text,
                 "%.500s is a forward-compatibility (cuda-compat) driver, which this GPU does not "
                 "support (error 804); remove it, and upgrade the real driver if necessary",
                 where.dli_fname);
        break;
    default:
        SENTENCE(text, "the driver %.500s does not start: error %u%s%s; check nvidia-smi",
                 where.dli_fname, result, meaning ? ", " : "", meaning ? meaning : "");
    }
}

static void start_driver(void)
{
    struct text text = text_in(state.problem, sizeof state.problem);
    state.status = FATINSPECT_NO_DRIVER;
    state.was_started = true;
    state.jit = fatinspect_own_jit_switches();
    const char *problem = fatinspect_load_library(&libcuda);
    if (problem) {
        SENTENCE(&text,
                 libcuda.was_opened ? "libcuda.so.1 is too old, or is not a real driver (%.500s)"
                                    : "no NVIDIA driver was found (%.500s); install a driver. In a "
                                      "container, pass the GPU in (docker run --gpus all)",
                 problem);
        return;
    }
    int count = 0;
    CUresult result = state.api.cuInit(0);
    if (result == CUDA_OK)
        result = state.api.cuDeviceGetCount(&count);
    if (result == CUDA_OK && count > 0)
        state.status = FATINSPECT_OK;
    else
        explain_start(result == CUDA_OK ? CUDA_NO_DEVICE : result, &text);
}

const struct driver_api *fatinspect_driver_api(fatinspect_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    return state.status == FATINSPECT_OK || FAIL(error, state.status, "%s", state.problem)
               ? &state.api
               : NULL;
}

bool fatinspect_start_cuda(fatinspect_error **error)
{
    return fatinspect_driver_api(error) != NULL;
}

bool fatinspect_driver_is_idle(struct idle_driver *driver)
{
    int count;
    int version;
    Dl_info where;
    if (state.was_started || fatinspect_load_library(&libcuda) ||
        state.api.cuDeviceGetCount(&count) != CUDA_NOT_INITIALIZED ||
        state.api.cuDriverGetVersion(&version) != CUDA_OK)
        return false;
    driver->cuda = (unsigned)version;
    return dladdr(*(void **)&state.api.cuInit, &where) && realpath(where.dli_fname, driver->path.s);
}

bool fatinspect_driver_is_absent(void)
{
    return !libcuda.was_opened;
}

bool fatinspect_driver_check(CUresult result, const char *what, fatinspect_error **error)
{
    const char *meaning = fatinspect_cuda_error_text((int)result);
    return result == CUDA_OK || FAIL(error, FATINSPECT_CUDA_FAILED, "cannot %s: CUDA error %u%s%s",
                                     what, result, meaning ? ", " : "", meaning ? meaning : "");
}

int fatinspect_driver_count(fatinspect_error **error)
{
    const struct driver_api *api = fatinspect_driver_api(error);
    int count = 0;
    return api && fatinspect_driver_check(api->cuDeviceGetCount(&count), "count the GPUs", error)
               ? count
               : 0;
}

bool fatinspect_has_device(int number, int count, fatinspect_error **error)
{
    char words[512];
    struct text text = text_in(words, sizeof words);
    if (number >= 0 && number < count)
        return true;
    if (count)
        SENTENCE(&text, "there is no device %d: the driver shows %s%s", number,
                 fatinspect_count_text((uint64_t)count, "GPU").s,
                 getenv("CUDA_VISIBLE_DEVICES") ? " under CUDA_VISIBLE_DEVICES" : "");
    else
        explain_no_device(&text);
    return FAIL(error, FATINSPECT_NO_DEVICE, "%s", words);
}

bool fatinspect_driver_device(int number, CUdevice *device, fatinspect_error **error)
{
    int count = fatinspect_driver_count(error);
    return count && fatinspect_has_device(number, count, error) &&
           fatinspect_driver_check(state.api.cuDeviceGet(device, number), "find the GPU", error);
}

static CUresult describe(CUdevice handle, fatinspect_device *device)
{
    const struct driver_api *api = &state.api;
    char name[sizeof device->name] = "";
    int major = 0;
    int minor = 0;
    int version = 0;
    CUresult result = api->cuDeviceGetName(name, sizeof name - 1, handle);
    if (result == CUDA_OK)
        result =
            api->cuDeviceGetAttribute(&major, DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
    if (result == CUDA_OK)
        result =
            api->cuDeviceGetAttribute(&minor, DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
    if (result == CUDA_OK)
        result = api->cuDriverGetVersion(&version);
    *device = fatinspect_device_of_arch((unsigned)(major * 10 + minor), name);
    device->driver = fatinspect_driver_of_cuda((unsigned)version);
    device->jit = state.jit;
    return result;
}

bool fatinspect_driver_describe(int number, fatinspect_device *device, fatinspect_error **error)
{
    CUdevice handle;
    return fatinspect_driver_device(number, &handle, error) &&
           fatinspect_driver_check(describe(handle, device), "query the GPU", error);
}
