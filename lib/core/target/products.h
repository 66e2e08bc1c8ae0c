/* The table of NVIDIA's product names and their compute capabilities. */
#pragma once

#include <stddef.h>

/* Whether NVIDIA supports its forward compatibility package, cuda-compat, on a GPU. */
enum compat_support {
    COMPAT_NOT_KNOWN, /* such as workstation cards, of which it names only "select" ones */
    COMPAT_SUPPORTED, /* data-centre GPUs and Jetson */
    COMPAT_REFUSED
};

/*
 * Names are separated by commas. A word in brackets may be left out, but tells namesakes apart
 * where it is given. A name under two capabilities is ambiguous. Words that never change the
 * capability, such as Ti, Laptop and memory sizes, need no entry: see gpu_name.c.
 */
struct product_line {
    unsigned arch;
    enum compat_support compat;
    const char *names;
};

/* NULL past the end. */
const struct product_line *fatinspect_product_line(size_t index);
/* What all products of a capability have in common, other than a few cards for mining. */
enum compat_support fatinspect_compat_support_of(unsigned arch);
/* The capability of a chip such as "GA102" or "GP107M", at the start of `text`; or 0. */
unsigned fatinspect_arch_of_chip(const char *text);
