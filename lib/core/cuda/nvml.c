#include "core/cuda/nvml.h"

#include "core/base/optional_library.h"

#include <stdlib.h>

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6
};

typedef struct nvmlDevice_st *nvml_device;

struct pci_info {
    char legacy_text[16];
    unsigned domain, bus, device, ids[2];
    char text[32];
};

/* clang-format off */
#define NVML_CALLS(X)                                                                              \
    X(nvmlInit_v2, void)                                                                           \
    X(nvmlShutdown, void)                                                                          \
    X(nvmlSystemGetDriverVersion, char *, unsigned)                                                \
    X(nvmlDeviceGetCount_v2, unsigned *)                                                           \
    X(nvmlDeviceGetHandleByIndex_v2, unsigned, nvml_device *)                                      \
    X(nvmlDeviceGetName, nvml_device, char *, unsigned)                                            \
    X(nvmlDeviceGetUUID, nvml_device, char *, unsigned)                                            \
    X(nvmlDeviceGetCudaComputeCapability, nvml_device, int *, int *)                               \
    X(nvmlDeviceGetPciInfo_v3, nvml_device, struct pci_info *)
/* These came with MIG, in driver 450. */
#define MIG_CALLS(X)                                                                               \
    X(nvmlDeviceGetMigMode, nvml_device, unsigned *, unsigned *)                                   \
    X(nvmlDeviceGetMaxMigDeviceCount, nvml_device, unsigned *)                                     \
    X(nvmlDeviceGetMigDeviceHandleByIndex, nvml_device, unsigned, nvml_device *)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define POINTER(name, ...) int (*name)(__VA_ARGS__);
static struct {
    NVML_CALLS(POINTER)
    MIG_CALLS(POINTER)
} nvml;

#define NEEDED(name, ...) {#name, &nvml.name},
#define NEWER(name, ...) {#name, &nvml.name, .may_be_absent = true},
static struct optional_library library =
    OPTIONAL_LIBRARY("libnvidia-ml.so.1", NVML_CALLS(NEEDED) MIG_CALLS(NEWER));

static struct nvml_list list;
static bool is_whole;

static bool add_gpu(nvml_device handle, struct nvml_gpu gpu)
{
    return nvml.nvmlDeviceGetName(handle, gpu.name, sizeof gpu.name) == NVML_OK &&
           nvml.nvmlDeviceGetUUID(handle, gpu.uuid, sizeof gpu.uuid) == NVML_OK &&
           PUSH(list.gpus, gpu, NULL);
}

static bool add_instances(nvml_device board, struct nvml_gpu gpu)
{
    unsigned most = 0;
    bool ok = nvml.nvmlDeviceGetMaxMigDeviceCount(board, &most) == NVML_OK;
    list.any_mig = true;
    for (unsigned i = 0; ok && i < most; i++) {
        nvml_device instance;
        int result = nvml.nvmlDeviceGetMigDeviceHandleByIndex(board, i, &instance);
        ok = result == NVML_NOT_FOUND || (result == NVML_OK && add_gpu(instance, gpu));
    }
    return ok;
}

static bool add_board(unsigned index)
{
    nvml_device board;
    int major;
    int minor;
    if (nvml.nvmlDeviceGetHandleByIndex_v2(index, &board) != NVML_OK ||
        nvml.nvmlDeviceGetCudaComputeCapability(board, &major, &minor) != NVML_OK)
        return false;
    struct nvml_gpu gpu = {(unsigned)(major * 10 + minor)};
    struct pci_info pci;
    if (nvml.nvmlDeviceGetPciInfo_v3(board, &pci) == NVML_OK)
        gpu.bus_order = 1 + ((uint64_t)pci.domain << 16 | pci.bus << 8 | pci.device);
    unsigned is_mig = 0;
    unsigned pending;
    int result = nvml.nvmlDeviceGetMigMode ? nvml.nvmlDeviceGetMigMode(board, &is_mig, &pending)
                                           : NVML_NOT_SUPPORTED;
    if (result != NVML_OK && result != NVML_NOT_SUPPORTED)
        return false;
    return result == NVML_OK && is_mig ? add_instances(board, gpu) : add_gpu(board, gpu);
}

static int compare_buses(const void *a, const void *b)
{
    return ORDER(((const struct nvml_gpu *)a)->bus_order, ((const struct nvml_gpu *)b)->bus_order);
}

static void read_list(void)
{
    unsigned count = 0;
    if (fatinspect_load_library(&library) || nvml.nvmlInit_v2() != NVML_OK)
        return;
    is_whole = nvml.nvmlSystemGetDriverVersion(list.driver, sizeof list.driver) == NVML_OK &&
               nvml.nvmlDeviceGetCount_v2(&count) == NVML_OK;
    for (unsigned i = 0; i < count; i++)
        is_whole = is_whole && add_board(i);
    nvml.nvmlShutdown();
    list.board_count = count;
    SORT(list.gpus, compare_buses);
}

const struct nvml_list *fatinspect_nvml_list(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_list);
    return is_whole ? &list : NULL;
}
