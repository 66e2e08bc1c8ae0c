/* A table of facts about particular packages, such as torch and tensorflow. */
#pragma once

#include "core/base/text.h"

/* The builds that a project publishes for one CUDA version, over a range of its releases. */
struct published_build {
    unsigned cuda;
    unsigned first_release, last_release; /* 2.7 is 2007 */
    unsigned oldest_arch, newest_arch;
    const char *index; /* its address; NULL for PyPI */
};

/* Lists have spaces between their words. A field that is NULL matches nothing. */
struct known_package {
    const char *names; /* patterns for the packages that make up the product */

    /* For a framework, which people compile extensions against: */
    const char *libraries; /* how the names of its own libraries start */
    const char *symbols;   /* how its symbols start, after the "_ZN" or the like of C++ */

    /* How to get a build for GPUs, if this one has none: */
    const char *gpu_wheel, *gpu_conda;    /* packages that take its place */
    const char *gpu_variable;             /* that makes its own build use CUDA */
    const struct published_build *builds; /* newest first; a zeroed one ends them */
    const char *companions;               /* packages that must come from the same index */

    const char *ptxas_variable; /* that replaces the ptxas which it carries */
    bool is_for_gpus;           /* people mostly install it to use a GPU */
    bool preloads;              /* it loads the libraries that it links from NVIDIA's wheels */
    bool finds_wheels;     /* it loads NVIDIA's libraries from wheels, for whoever requires it */
    bool has_cuda_numbers; /* its versions are those of the CUDA that it needs */
};

/* Never NULL: a package that we know nothing of gets an empty row. */
const struct known_package *fatinspect_known_package(const char *name);
/* Whether a text starts with one of the words of a list, which may be NULL. */
bool fatinspect_starts_with_word(const char *text, const char *list);
