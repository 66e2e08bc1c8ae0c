/*
 * Lists the local GPUs through NVML, or through the driver if NVML is not enough. docs/c-api.md
 * lists those cases.
 */
#include "core/cuda/local.h"

#include "core/base/path.h"
#include "core/cuda/driver.h"
#include "core/cuda/nvml.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_VISIBLE = 64
};

/* What CUDA would show under the variables as they are now. */
struct view {
    const struct nvml_list *all;
    const struct nvml_gpu *visible[MOST_VISIBLE];
    int count;
    unsigned driver;
};

/* ---- The driver ---- */

/* A cuda-compat package, or a stale copy, may or may not work with the kernel module. */
static bool belongs_to_kernel_module(const struct idle_driver *driver, const char *module)
{
    static const char stem[] = "libcuda.so.";
    const char *name = base_name(driver->path.s);
    const char *rest = starts_with(name, stem) ? name + strlen(stem) : "";
    unsigned parts[3];
    const char *at = rest;
    if (fatinspect_read_dotted(&at, parts, 3) >= 2 && parts[0] > 1)
        return equal(rest, module);
    size_t count = fatinspect_read_dotted(&module, parts, 3);
    return count && fatinspect_driver_of_number(parts, count).cuda == driver->cuda;
}

/* ---- CUDA_VISIBLE_DEVICES ---- */

/* A server for MPS can renumber the GPUs of its clients. */
static bool may_use_mps(void)
{
    const char *folder = getenv("CUDA_MPS_PIPE_DIRECTORY");
    return access(fatinspect_path("%s/control", folder ? folder : "/tmp/nvidia-mps").s, F_OK) == 0;
}

/* Whether a number picks the same kind of GPU from our list as from CUDA's. */
static bool knows_order(const struct nvml_list *all, bool is_by_bus)
{
    bool are_alike = true;
    FOR_EACH (gpu, all->gpus) {
        are_alike &= gpu->arch == all->gpus.items->arch && equal(gpu->name, all->gpus.items->name);
        is_by_bus &= gpu->bus_order != 0;
    }
    return are_alike || is_by_bus;
}

enum entry_kind {
    ENDS_LIST,
    BY_NUMBER,
    BY_UUID,
    NOT_SURE
};

static enum entry_kind read_entry(const struct nvml_list *all, const char *entry,
                                  const struct nvml_gpu **found)
{
    char *end;
    long number = strtol(entry, &end, 10);
    if (!*entry || equal(entry, "NoDevFiles")) /* as Slurm sets it for a job with no GPU */
        return ENDS_LIST;
    if (end > entry && !*end) {
        bool exists = number >= 0 && (size_t)number < all->gpus.count;
        *found = exists ? &all->gpus.items[number] : NULL;
        /* A GPU in MIG mode with no instance is not in our list, but CUDA may count it. */
        if (!exists && number >= 0 && (size_t)number < all->board_count)
            return NOT_SURE;
        return exists ? BY_NUMBER : ENDS_LIST;
    }
    size_t matches = 0;
    FOR_EACH (gpu, all->gpus) {
        if (strlen(entry) > strlen("GPU-") && starts_with(gpu->uuid, entry)) {
            *found = gpu;
            matches++;
        }
    }
    return matches == 1 ? BY_UUID : NOT_SURE;
}

/* Returns how the list names its GPUs. */
static enum entry_kind read_visible(struct view *view, const char *list)
{
    enum entry_kind first = ENDS_LIST;
    for (struct path entry; fatinspect_path_next(&list, ",", &entry);) {
        const struct nvml_gpu *gpu = NULL;
        enum entry_kind kind = read_entry(view->all, entry.s, &gpu);
        if (kind == ENDS_LIST)
            break;
        for (int i = 0; i < view->count; i++)
            kind = view->visible[i] == gpu ? NOT_SURE : kind;
        if (kind == NOT_SURE || (view->count && kind != first))
            return NOT_SURE;
        first = kind;
        view->visible[view->count++] = gpu;
    }
    return first;
}

static bool number_gpus(struct view *view)
{
    const struct nvml_list *all = view->all;
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    const char *order = getenv("CUDA_DEVICE_ORDER");
    bool is_by_bus = order && equal(order, "PCI_BUS_ID");
    if (order && !is_by_bus && !equal(order, "FASTEST_FIRST"))
        return false;
    for (; !list && (size_t)view->count < all->gpus.count; view->count++)
        view->visible[view->count] = &all->gpus.items[view->count];
    enum entry_kind kind = list ? read_visible(view, list) : BY_NUMBER;
    if (kind == NOT_SURE || (view->count && all->gpus.count > 1 && may_use_mps()))
        return false;
    /* Drivers differ in how many instances of MIG they show at once. */
    if (all->any_mig && (all->gpus.count > 1 || all->board_count > 1))
        return kind == BY_UUID ? view->count == 1 && starts_with((*view->visible)->uuid, "MIG-")
                               : kind == ENDS_LIST;
    return kind != BY_NUMBER || knows_order(all, is_by_bus);
}

/* False if the driver itself must be asked. */
static bool look_through_nvml(struct view *view)
{
    struct idle_driver driver;
    if (!fatinspect_driver_is_idle(&driver))
        return false;
    const struct nvml_list *all = fatinspect_nvml_list();
    if (!all || !all->gpus.count || all->gpus.count > MOST_VISIBLE ||
        !belongs_to_kernel_module(&driver, all->driver))
        return false;
    FOR_EACH (gpu, all->gpus)
        if (fatinspect_arch_facts(gpu->arch) && fatinspect_arch_facts(gpu->arch)->jetson)
            return false;
    *view = (struct view){all, .driver = driver.cuda};
    return number_gpus(view);
}

/* ---- The API ---- */

int fatinspect_device_local_count(fatinspect_error **error)
{
    struct view view;
    if (!look_through_nvml(&view))
        return fatinspect_driver_count(error);
    return fatinspect_has_device(0, view.count, error) ? view.count : 0;
}

fatinspect_device *fatinspect_device_local(int number, fatinspect_error **error)
{
    struct view view;
    fatinspect_device found;
    if (!look_through_nvml(&view)) {
        if (!fatinspect_driver_describe(number, &found, error))
            return NULL;
    } else if (fatinspect_has_device(number, view.count, error)) {
        found = fatinspect_device_of_arch(view.visible[number]->arch, view.visible[number]->name);
        found.driver = fatinspect_driver_of_cuda(view.driver);
        found.jit = fatinspect_own_jit_switches();
    } else {
        return NULL;
    }
    found.number = number;
    return fatinspect_device_copy(&found, error);
}

bool fatinspect_machine_lacks_gpu(void)
{
    fatinspect_error *cause = NULL;
    bool lacks =
        !fatinspect_device_local_count(&cause) &&
        (fatinspect_driver_is_absent() || fatinspect_error_code(cause) == FATINSPECT_NO_DEVICE);
    fatinspect_error_free(cause);
    return lacks;
}
