/*
 * The table of libraries that need special rules. They are recognised by the names of their files
 * and kernels.
 */
#pragma once

#include "core/base/bytes.h"
#include "core/base/text.h"
#include "core/index/file.h"

struct known_library {
    const char *name; /* what people call it */
    /* Only NVIDIA's have these: their file names without "lib", version and ending. */
    const char *files;
    const char *stem; /* of its kernels (see label.h), where others link it in statically */
    /* Where it is linked in statically, the names of some of its kernels hold this word, */
    const char *signature;
    const char *special_starts; /* and those of its kernels for particular GPUs start so */
    bool is_optional;           /* programs link it, but run on GPUs that it does not support */
    bool is_open_source;        /* its licence lets anyone change it */
    bool is_separate;           /* frameworks do not expect to find it with CUDA */
    /* Kernels that every use of it needs start with its stem and hold this word, */
    const char *essential_word;
    const char *optional_start; /* unless they start with this */
    const char *helper_start, *empty_end;

    /* Its packages: on PyPI, without an ending such as "-cu12", and on conda-forge. */
    const char *wheel, *conda;
    unsigned first_wheel;  /* the first CUDA major that has that wheel, if that is not 11 */
    unsigned wheel_majors; /* a bit for each of its own majors that has one, if not all do */
    bool is_extra;         /* it is not in the toolkit, and its wheel always has that ending */
    bool has_cuda_numbers; /* its versions are those of the toolkit */
    bool opens_parts;      /* its files open each other by name, and must be of one release */
    bool is_checked;       /* frameworks refuse an older minor release than they ask for */
    enum compiler_output {
        NO_COMPILER,
        WRITES_CUBINS,
        WRITES_PTX /* and perhaps cubins too */
    } output;
    const char *ptx_function, *cubin_function; /* that hand out what it has compiled */
};

/* The name of its main file, without version and ending: such as "libcudnn". */
static inline struct words main_file_of(const struct known_library *library)
{
    return fatinspect_words("lib%.*s", (int)strcspn(library->files, " "), library->files);
}

/* NULL past the last. */
const struct known_library *fatinspect_known_library(size_t index);
/* By a file name, such as "libcudnn_ops.so.9". NULL if it is none of NVIDIA's. */
const struct known_library *fatinspect_library_named(const char *file_name);

/* For the file name of a library that comes with CUDA: what people call that library. Else NULL. */
const char *fatinspect_cuda_library(const char *file_name);
/* The library of NVIDIA's that a file is, or is a part of. Else NULL. */
const struct known_library *fatinspect_nvidia_library(const fatinspect_file *file);

/* Whether NVIDIA's terms forbid changing it. */
static inline bool is_closed_library(const fatinspect_file *file)
{
    const struct known_library *library = fatinspect_nvidia_library(file);
    return library && !library->is_open_source;
}

/* The library whose kernels have this stem, or NULL. */
const struct known_library *fatinspect_library_of_stem(struct bytes stem);

/* Whether the label of a gap is the name of a library whose kernels every use of it needs. */
bool fatinspect_is_library_label(const char *label);
/* Whether a mangled name shows that one of NVIDIA's math libraries is linked in. */
bool fatinspect_has_library_signature(const char *name);

/* Whether a kernel that is embedded in data is, by its name, one that NVIDIA's libraries embed. */
bool fatinspect_is_named_like_embedded_library(const char *name, const char *family);

/* These take a kernel's family. */
/* The library whose kernels for particular GPUs start so, or NULL. Other code's may too. */
const struct known_library *fatinspect_library_with_kernels_like(const char *family);
/* Whether its library cannot work on any GPU without it. */
bool fatinspect_is_essential_kernel(const char *family);
/*
 * Whether it comes from headers that all sorts of code include, and so says little about that code.
 */
bool fatinspect_is_helper_kernel(const char *family);
/* Whether it is meant to do nothing on any GPU. */
bool fatinspect_is_empty_by_design(const char *family);
