/* The table of compute capabilities, and the rules for which code runs on which GPU. */
#pragma once

#include "core/base/text.h"

enum generation {
    FERMI,
    KEPLER,
    MAXWELL,
    PASCAL,
    VOLTA,
    TURING,
    AMPERE,
    ADA,
    HOPPER,
    BLACKWELL,
    RUBIN,
    FUTURE
};

/* Whether a GPU accepts cubins for a lower minor version of the same major version. */
enum cubin_rule {
    CUBINS_ORDINARY,
    CUBINS_OWN_ONLY, /* and its own run nowhere else */
    CUBINS_UNSETTLED /* sources differ, or there are none */
};

struct arch_facts {
    const char *target;
    unsigned arch;
    enum generation generation;
    unsigned first_toolkit, last_toolkit; /* 0: still current */
    unsigned first_driver, last_driver;   /* as CUDA versions; 0: still current, or not known */
    const char *examples;                 /* NULL: no product is known */
    bool on_arm_chip;                     /* no Jetson, but likewise part of an Arm processor */
    bool jetson;
    enum cubin_rule cubins;
    unsigned family; /* `f` code runs from its own arch upwards within one family */
    unsigned renamed_to;
};

/* A compiler target. */
struct target {
    fatinspect_kind kind;
    unsigned arch;
    char suffix; /* 'a', 'f' or '\0' */
};

enum fit {
    FIT_NO,
    FIT_UNSETTLED,
    FIT_YES
};

/* NULL for a capability that is not in the table. */
const struct arch_facts *fatinspect_arch_facts(unsigned arch);
/* Those with a known product, oldest generation first; NULL past the end. */
const struct arch_facts *fatinspect_arch_of_product(size_t index);
/* Whether every product of this capability has an Arm processor. */
bool fatinspect_arch_is_arm_only(unsigned arch);
const char *fatinspect_generation_name(enum generation generation);

/* Most questions end here: only plain PTX crosses major versions, except on a renumbered GPU. */
static inline bool target_cannot_fit(struct target target, unsigned gpu)
{
    enum {
        FIRST_RENUMBERED = 101
    };
    if (target.kind != FATINSPECT_KIND_CUBIN && !target.suffix)
        return target.arch > gpu && gpu < FIRST_RENUMBERED;
    return target.arch / 10 != gpu / 10 &&
           (target.arch < FIRST_RENUMBERED || gpu < FIRST_RENUMBERED);
}

/* Whether code for `target` is compatible with a GPU. `driver` is a CUDA version, or 0. */
enum fit fatinspect_target_fit(struct target target, unsigned gpu, unsigned driver);

/* Such as "sm_90a" or "compute_80". */
struct label fatinspect_target_text(struct target target);
/* By kind, then oldest first. */
int fatinspect_target_order(struct target a, struct target b);
/* Reads "90a", "9.0a" or "100f", and moves `*text` past it. */
bool fatinspect_target_read(const char **text, struct target *target);
