/* Recognising the error in a message or a log. */
#pragma once

#include "core/base/text.h"

/* Kinds of error message, by what can bring them about. */
enum symptom {
    SYMPTOM_NO_IMAGE = 1 << 0,
    SYMPTOM_BAD_IMAGE = 1 << 1,
    SYMPTOM_PTX = 1 << 2,
    SYMPTOM_OLD_DRIVER = 1 << 3,
    SYMPTOM_NO_DRIVER = 1 << 4,
    SYMPTOM_MISSING_LIBRARY = 1 << 5,
    SYMPTOM_WRONG_LIBRARY = 1 << 6,
    SYMPTOM_NVCC_MAJOR = 1 << 7,   /* nvcc does not match the framework */
    SYMPTOM_NVCC_MINOR = 1 << 8,   /* the same, by a check that compares minors too */
    SYMPTOM_UNKNOWN_ARCH = 1 << 9, /* a compiler refuses the GPU */
    SYMPTOM_TRAP = 1 << 10,
    SYMPTOM_MACHINE = 1 << 11, /* the state of the GPU or its services, which no file shows */

    CODE_SYMPTOMS = SYMPTOM_NO_IMAGE | SYMPTOM_BAD_IMAGE | SYMPTOM_PTX,
    LIBRARY_SYMPTOMS = SYMPTOM_MISSING_LIBRARY | SYMPTOM_WRONG_LIBRARY,
    ALL_SYMPTOMS = (1 << 12) - 1
};

enum {
    MOST_WANTED = 16
};

/* All zero is no text. */
struct error_text {
    const char *name; /* NULL if the text holds no error that we know */
    const char *hint; /* what to look at, for an error whose cause no file shows; or NULL */
    unsigned symptoms;
    char unknown[128]; /* the start of a last exception that we do not know; else empty */

    struct label wanted[MOST_WANTED]; /* the CUDA libraries that it says were not found */
    size_t wanted_count;
    bool wants_another; /* it misses a library that is not CUDA's */
    char symbol[1024],
        symbol_user[256]; /* the first that is undefined, and the file that needs it */
};

void fatinspect_read_error_text(const char *text, struct error_text *read);
