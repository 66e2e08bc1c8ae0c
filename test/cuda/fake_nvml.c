/*
 * A stand-in for libnvidia-ml.so.1.
 *
 * FAKE_NVML_GPUS    words of the form NAME:ARCH:BUS[:SLOTS], such as "a:90:1 b:80:2:x-x". BUS is 0
 *                   if it is not known. SLOTS turns MIG on: each x is an instance, each - is empty.
 * FAKE_NVML_DRIVER  the version of the kernel module; default 580.95.05
 * FAKE_NVML_FAIL    the name of a call that fails
 *
 * The GPU with index 1 has the UUID "GPU-f1-0000". The instance in its slot 2 has "MIG-f1-0002",
 * and the name "NAME/2".
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum {
    UNINITIALIZED = 1,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    UNKNOWN = 999,
    MOST_GPUS = 80,
    MOST_SLOTS = 7
};

struct gpu {
    char name[32], uuid[32], slots[MOST_SLOTS + 1];
    unsigned arch, bus;
};

struct pci_info {
    char legacy_text[16];
    unsigned domain, bus, device, ids[2];
    char text[32];
};

static struct gpu gpus[MOST_GPUS][1 + MOST_SLOTS]; /* each GPU, then its instances */
static unsigned gpu_count;
static bool is_started;

static const char *setting(const char *name, const char *fallback)
{
    return getenv(name) ? getenv(name) : fallback;
}

static int result_of(const char *call)
{
    if (strcmp(setting("FAKE_NVML_FAIL", ""), call) == 0)
        return UNKNOWN;
    return is_started ? 0 : UNINITIALIZED;
}

static void add_gpu(char *word)
{
    struct gpu *gpu = gpus[gpu_count];
    const char *name = strsep(&word, ":");
    snprintf(gpu->name, sizeof gpu->name, "%s", name);
    snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-f%u-0000", gpu_count);
    gpu->arch = (unsigned)strtoul(word, &word, 10);
    gpu->bus = (unsigned)strtoul(word + 1, &word, 10);
    snprintf(gpu->slots, sizeof gpu->slots, "%s", *word ? word + 1 : "");
    for (unsigned i = 0; i < MOST_SLOTS; i++) {
        snprintf(gpu[1 + i].name, sizeof gpu->name, "%s/%u", name, i);
        snprintf(gpu[1 + i].uuid, sizeof gpu->uuid, "MIG-f%u-%04u", gpu_count, i);
    }
    gpu_count++;
}

int nvmlInit_v2(void)
{
    char list[1024];
    snprintf(list, sizeof list, "%s", setting("FAKE_NVML_GPUS", ""));
    gpu_count = 0;
    for (char *rest = list; rest && *rest && gpu_count < MOST_GPUS;)
        add_gpu(strsep(&rest, " "));
    is_started = true;
    return result_of(__func__);
}

int nvmlShutdown(void)
{
    is_started = false;
    return 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    snprintf(version, size, "%s", setting("FAKE_NVML_DRIVER", "580.95.05"));
    return result_of(__func__);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = gpu_count;
    return result_of(__func__);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu)
{
    *gpu = gpus[index];
    return result_of(__func__);
}

int nvmlDeviceGetName(const struct gpu *gpu, char *name, unsigned size)
{
    snprintf(name, size, "%s", gpu->name);
    return result_of(__func__);
}

int nvmlDeviceGetUUID(const struct gpu *gpu, char *uuid, unsigned size)
{
    snprintf(uuid, size, "%s", gpu->uuid);
    return result_of(__func__);
}

int nvmlDeviceGetCudaComputeCapability(const struct gpu *gpu, int *major, int *minor)
{
    *major = (int)gpu->arch / 10;
    *minor = (int)gpu->arch % 10;
    return gpu->arch ? result_of(__func__) : NOT_SUPPORTED;
}

int nvmlDeviceGetPciInfo_v3(const struct gpu *gpu, struct pci_info *pci)
{
    *pci = (struct pci_info){.domain = gpu->bus / 256, .bus = gpu->bus % 256};
    return gpu->bus ? result_of(__func__) : NOT_SUPPORTED;
}

int nvmlDeviceGetMigMode(const struct gpu *gpu, unsigned *current, unsigned *pending)
{
    *current = *pending = *gpu->slots != '\0';
    return gpu->arch >= 80 ? result_of(__func__) : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(const struct gpu *gpu, unsigned *count)
{
    *count = (unsigned)strlen(gpu->slots);
    return result_of(__func__);
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct gpu *gpu, unsigned index, struct gpu **instance)
{
    *instance = &gpu[1 + index];
    return gpu->slots[index] == 'x' ? result_of(__func__) : NOT_FOUND;
}
