/* Recognises known errors in a message or a log, such as "no kernel image is available". */
#pragma once

#include "core/base/text.h"
#include "core/index/known_libraries.h"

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
    SYMPTOM_CPU_BUILD = 1 << 12,

    CODE_SYMPTOMS = SYMPTOM_NO_IMAGE | SYMPTOM_BAD_IMAGE | SYMPTOM_PTX,
    LIBRARY_SYMPTOMS = SYMPTOM_MISSING_LIBRARY | SYMPTOM_WRONG_LIBRARY,
    ALL_SYMPTOMS = (1 << 13) - 1
};

enum {
    MOST_WANTED = 16
};

/* All zero is no text. */
struct error_text {
    const char *text;
    const char *name; /* NULL if the text holds no error that we know */
    const char *hint; /* what to look at, for an error whose cause no file shows; or NULL */
    unsigned symptoms;

    char line[512];        /* its last exception, or else its most telling line */
    const char *exception; /* where in `text` that starts, or NULL */
    bool is_unknown;       /* that line holds no error that we know */
    unsigned vague;        /* the symptoms that such a line, or a run without a GPU, may have */
    bool is_about_gpus;
    bool gpu_was_unused;
    const struct known_library *library; /* that a vague error comes from, or NULL */

    struct wanted_library {
        char s[128];
        bool is_missing; /* or else it lacks a version */
    } wanted[MOST_WANTED];
    size_t wanted_count;
    char symbol[1024]; /* the first that is undefined */
};

/* `text` may be NULL, and must outlive the result. */
void fatinspect_read_error_text(const char *text, struct error_text *read);
/* These add what a run showed. */
void fatinspect_add_cuda_error(struct error_text *read, int code);
void fatinspect_add_unused_gpu(struct error_text *read);
/* The text was found in a file with GPU code. */
void fatinspect_add_gpu_origin(struct error_text *read);
unsigned fatinspect_symptoms_of_cuda_error(int code);

/* Whether it says that a library of this file name is missing; or that, or that it is too old. */
bool fatinspect_error_misses(const struct error_text *told, const char *name);
bool fatinspect_error_wants(const struct error_text *told, const char *name);
/* Whether it speaks of a library in any way, as "CUDNN_STATUS_NOT_INITIALIZED" does of cuDNN. */
bool fatinspect_error_names(const struct error_text *told, const struct known_library *library);
/* The same by a file name, which need not be one of NVIDIA's. */
bool fatinspect_error_is_about(const struct error_text *told, const char *name);
/* The first of NVIDIA's libraries that a text speaks of, or NULL. */
const struct known_library *fatinspect_library_in_text(const char *text);
/* Whether one line of a text has this word, and says that something is not there. */
bool fatinspect_text_misses(const char *text, const char *word);
