#include "core/target/device.h"

#include "core/target/driver_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

fatinspect_device fatinspect_device_of_arch(unsigned arch, const char *name)
{
    fatinspect_device device = {
        .arch = arch,
        .facts = fatinspect_arch_facts(arch),
        .number = -1,
        .target = fatinspect_target_text((struct target){FATINSPECT_KIND_CUBIN, arch, '\0'}),
    };
    device.has_arm_host =
        name && (fatinspect_arch_is_arm_only(arch) || fatinspect_names_arm_system(name));
    struct named_gpu product;
    if (name && fatinspect_gpu_name_lookup(name, &product, NULL) && product.arch == arch)
        device.compat = product.compat;
    device.compat = device.compat ? device.compat : fatinspect_compat_support_of(arch);
    snprintf(device.name, sizeof device.name, "%s", name ? name : device.target.s);
    for (size_t end = strlen(device.name); end && is_space(device.name[end - 1]); end--)
        device.name[end - 1] = '\0';
    return device;
}

fatinspect_device fatinspect_device_of_products(const struct arch_facts *facts,
                                                const fatinspect_device *settings)
{
    fatinspect_device device = fatinspect_device_of_arch(facts->arch, NULL);
    device.has_arm_host = fatinspect_arch_is_arm_only(facts->arch);
    if (settings) {
        device.driver = settings->driver;
        device.jit = settings->jit;
    }
    return device;
}

bool fatinspect_devices_are_alike(const fatinspect_device *a, const fatinspect_device *b)
{
    return a->arch == b->arch && a->jit == b->jit && a->compat == b->compat &&
           a->has_arm_host == b->has_arm_host && a->driver.cuda == b->driver.cuda &&
           a->driver.number == b->driver.number && a->driver.at_most == b->driver.at_most;
}

bool fatinspect_device_suits_machine(const fatinspect_device *device, const char *machine)
{
    return !device->has_arm_host || !machine || equal(machine, "aarch64") || equal(machine, "arm");
}

unsigned fatinspect_flags_for_hosts(const fatinspect_device *const *devices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!devices || !devices[i] || !devices[i]->has_arm_host)
            return 0;
    return count ? FATINSPECT_PREFER_ARM : 0;
}

/* Reads "sm_90", "compute_90a", "9.0" or "90". A longer bare number, such as 980, is a product. */
static bool read_capability(const char *text, unsigned *arch)
{
    static const char *const prefixes[] = {"sm", "compute capability", "compute", "cc", ""};
    const char *const *prefix = prefixes;
    while (strncasecmp(text, *prefix, strlen(*prefix)) != 0)
        prefix++;
    text += strlen(*prefix);
    text += **prefix ? strspn(text, "_- ") : 0;

    bool bare_number = !**prefix && !strchr(text, '.');
    struct target target;
    if (!fatinspect_target_read(&text, &target))
        return false;
    while (is_space(*text))
        text++;
    *arch = target.arch;
    return !*text && target.arch >= 20 && (!bare_number || fatinspect_arch_facts(target.arch));
}

static bool read_gpu(const char *text, fatinspect_device *device, fatinspect_error **error)
{
    struct named_gpu gpu;
    bool by_capability = read_capability(text, &gpu.arch);
    if (!by_capability && !fatinspect_gpu_name_lookup(text, &gpu, error))
        return false;
    *device = fatinspect_device_of_arch(gpu.arch, by_capability ? NULL : gpu.name);
    return true;
}

fatinspect_device *fatinspect_device_new(const char *gpu, fatinspect_error **error)
{
    if (!given(gpu, error))
        return NULL;
    while (is_space(*gpu))
        gpu++;
    const char *driver = strchr(gpu, '@');
    char *name = allocated(strndup(gpu, strcspn(gpu, "@")), error);
    fatinspect_device *device = allocated(malloc(sizeof *device), error);
    bool ok = name && device && read_gpu(name, device, error) &&
              (!driver || fatinspect_driver_parse(driver + 1, &device->driver, error));
    free(name);
    if (ok)
        return device;
    free(device);
    return NULL;
}

fatinspect_device *fatinspect_device_of_known_gpu(size_t index, fatinspect_error **error)
{
    const struct arch_facts *facts = fatinspect_arch_of_product(index);
    if (!facts) {
        (void)FAIL(error, FATINSPECT_INVALID_ARGUMENT, "there is no known GPU number %zu", index);
        return NULL;
    }
    fatinspect_device device = fatinspect_device_of_products(facts, NULL);
    return fatinspect_device_copy(&device, error);
}

fatinspect_device *fatinspect_device_from_numbers(int major, int minor, int driver,
                                                  fatinspect_error **error)
{
    if (major < 2 || major > 29 || minor < 0 || minor > 9) {
        (void)FAIL(error, FATINSPECT_INVALID_ARGUMENT, "%d.%d is not a compute capability", major,
                   minor);
        return NULL;
    }
    if (driver && (driver < (int)VERSION(8, 0) || driver >= (int)VERSION(100, 0))) {
        (void)FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                   "%d is not the CUDA version of a driver, such as 12040 for CUDA 12.4", driver);
        return NULL;
    }
    fatinspect_device device = fatinspect_device_of_arch((unsigned)(major * 10 + minor), NULL);
    device.driver = fatinspect_driver_of_cuda((unsigned)driver);
    return fatinspect_device_copy(&device, error);
}

fatinspect_device *fatinspect_device_copy(const fatinspect_device *device, fatinspect_error **error)
{
    fatinspect_device *copy = given(device, error) ? allocated(malloc(sizeof *copy), error) : NULL;
    if (copy)
        *copy = *device;
    return copy;
}

void fatinspect_device_free(fatinspect_device *device)
{
    free(device);
}

bool fatinspect_device_set_driver(fatinspect_device *device, const char *driver,
                                  fatinspect_error **error)
{
    return given(device && driver, error) &&
           fatinspect_driver_parse(driver, &device->driver, error);
}

void fatinspect_device_set_jit(fatinspect_device *device, unsigned flags)
{
    device->jit = flags & (FATINSPECT_JIT_FORCED | FATINSPECT_JIT_DISABLED);
}

unsigned fatinspect_jit_switches(const char *(*lookup)(const char *name, const void *data),
                                 const void *data)
{
    static const struct {
        const char *name, *older_name;
        unsigned flag;
    } switches[] = {
        {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT", FATINSPECT_JIT_FORCED},
        {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT", FATINSPECT_JIT_DISABLED},
    };
    unsigned flags = 0;
    for (size_t i = 0; i < 2; i++) {
        /* The first name wins even when it is empty, and only the number 1 turns a switch on. */
        const char *value = lookup(switches[i].name, data);
        value = value ? value : lookup(switches[i].older_name, data);
        if (value && strtol(value, NULL, 10) == 1)
            flags |= switches[i].flag;
    }
    return flags;
}

struct label fatinspect_device_text(const fatinspect_device *device)
{
    struct label label = device->target;
    if (has_product_name(device))
        snprintf(label.s, sizeof label.s, "%.50s (%.8s)", device->name, device->target.s);
    return label;
}

const char *fatinspect_device_generation(const fatinspect_device *device)
{
    return device->facts ? fatinspect_generation_name(device->facts->generation) : NULL;
}

const char *fatinspect_device_examples(const fatinspect_device *device)
{
    return device->facts ? device->facts->examples : NULL;
}

bool fatinspect_device_is_jetson(const fatinspect_device *device)
{
    return device->facts && device->facts->jetson;
}

const char *fatinspect_device_machine(const fatinspect_device *device)
{
    return device->has_arm_host ? "aarch64" : NULL;
}

const char *fatinspect_device_name(const fatinspect_device *device)
{
    return device->name;
}

const char *fatinspect_device_target(const fatinspect_device *device)
{
    return device->target.s;
}

unsigned fatinspect_device_arch(const fatinspect_device *device)
{
    return device->arch;
}

unsigned fatinspect_device_driver(const fatinspect_device *device)
{
    return device->driver.cuda;
}

unsigned fatinspect_device_jit(const fatinspect_device *device)
{
    return device->jit;
}

int fatinspect_device_number(const fatinspect_device *device)
{
    return device->number;
}
