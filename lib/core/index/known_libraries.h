/* What we know of particular libraries, by the names of their files and kernels. */
#pragma once

#include "core/base/bytes.h"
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
};

/* For the file name of a library that comes with CUDA: what people call that library. Else NULL. */
const char *fatinspect_cuda_library(const char *file_name);
/* The library of NVIDIA's that a file is, or is a part of. Else NULL. */
const struct known_library *fatinspect_nvidia_library(const fatinspect_file *file);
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
