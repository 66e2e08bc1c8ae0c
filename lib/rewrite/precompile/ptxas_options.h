/*
 * Reads the ptxas options that a fatbin entry records. The file is not trusted, so only known
 * options are passed to ptxas.
 */
#pragma once

#include "core/base/text.h"

enum {
    MOST_PTXAS_OPTIONS = 48
};

struct ptxas_options {
    struct label words[MOST_PTXAS_OPTIONS]; /* those that can change the code */
    size_t count;
    bool is_for_linker;   /* it has --compile-only, which is not among the words */
    struct label unknown; /* the first word that is not understood; empty if there is none */
};

/* Accepts NULL. */
struct ptxas_options fatinspect_ptxas_options(const char *text);
