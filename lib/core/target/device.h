/* A device: a GPU with its driver and JIT switches. Every verdict is given for one device. */
#pragma once

#include "core/target/arch.h"
#include "core/target/gpu_name.h"
#include "core/target/release.h"

/* Plain data, so that it can be copied. */
struct fatinspect_device {
    unsigned arch;
    const struct arch_facts *facts; /* NULL for a capability that is not in the table */
    struct driver driver;
    unsigned jit;
    bool has_arm_host; /* as far as its name shows */
    enum compat_support compat;
    int number;
    size_t fleet_count;
    struct label target;
    char name[LONGEST_GPU_NAME + 1];
};

/* As "H100" has, and "sm_90" has not. */
static inline bool has_product_name(const fatinspect_device *device)
{
    return !equal(device->name, device->target.s);
}

/* A device with no driver set. `name` may be NULL. */
fatinspect_device fatinspect_device_of_arch(unsigned arch, const char *name);
/* The same, standing for the known products of a capability, with the driver and the JIT switches
 * of `settings` unless that is NULL. */
fatinspect_device fatinspect_device_of_products(const struct arch_facts *facts,
                                                const fatinspect_device *settings);
/* Whether host code for `machine`, which may be NULL, could be running beside this GPU. */
bool fatinspect_device_suits_machine(const fatinspect_device *device, const char *machine);
/* Whether every answer is the same for the two. */
bool fatinspect_devices_are_alike(const fatinspect_device *a, const fatinspect_device *b);
/* Reads the JIT switches as the driver does. `lookup` works like getenv(). */
unsigned fatinspect_jit_switches(const char *(*lookup)(const char *name, const void *data),
                                 const void *data);
/* Such as "H100 (sm_90)", or "sm_90" alone. */
struct label fatinspect_device_text(const fatinspect_device *device);
/* FATINSPECT_PREFER_ARM if there are devices, and all have an Arm host; else 0. */
unsigned fatinspect_flags_for_hosts(const fatinspect_device *const *devices, size_t count);
