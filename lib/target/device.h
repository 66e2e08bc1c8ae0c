/* The description of a device that every verdict is a function of. */
#pragma once

#include "target/arch.h"
#include "target/release.h"

/* Plain data, so that it can be copied. */
struct fatinspect_device {
    unsigned arch;
    const struct arch_facts *facts; /* NULL for a capability that is not in the table */
    struct driver driver;
    unsigned jit;
    int number;
    struct label target;
    char name[128];
};

/* A device with no driver set. `name` may be NULL. */
fatinspect_device fatinspect_device_of_arch(unsigned arch, const char *name);
/* Reads the JIT switches as the driver does. `lookup` works like getenv(). */
unsigned fatinspect_jit_switches(const char *(*lookup)(const char *name, const void *data),
                                 const void *data);
/* Such as "H100 (sm_90)", or "sm_90" alone. */
struct label fatinspect_device_text(const fatinspect_device *device);
