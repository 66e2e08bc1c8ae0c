/*
 * The traits of a fatbin are what the names of its kernels show about its purpose. The file
 * remembers them.
 */
#pragma once

#include "core/index/decode.h"
#include "core/target/arch_names.h"

/* From the names at the front of one image. Kernels that are empty by design are left out. */
struct traits {
    bool is_known;     /* some image could be read */
    bool is_essential; /* see fatinspect_is_essential_kernel() */
    bool is_foreign;   /* its kernels are those of NCCL or NVSHMEM, which was linked in */
    /* These two are about most of its kernels; see known_libraries.h. */
    bool has_signature;
    const struct known_library *resembles;
    struct arch_range named; /* what at least half of its kernels are named for */
    uint64_t scope;          /* a hash of their main namespace, or 0 */
    struct label source;     /* as their anonymous namespaces give it */
    size_t kernel_count, family_count;
    uint64_t hashes[]; /* of each kernel's name, then of each family without the archs in it */
};

/* These fail only where the system does, or at a limit. */
const struct traits *fatinspect_fatbin_traits(const fatinspect_fatbin *fatbin,
                                              struct decoder *decoder, fatinspect_error **error);
/* Finds those of all of a file's fatbins that have one of `roles`, on several threads. */
bool fatinspect_file_read_traits(const fatinspect_file *file, unsigned roles, bool with_borrowed,
                                 fatinspect_error **error);
/*
 * The newest arch that at least half of its kernels need, by the instructions of its oldest image.
 */
bool fatinspect_fatbin_needed_arch(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   unsigned *arch, fatinspect_error **error);
/* As fatinspect_fatbin_source(). Without a decoder, it reads no names of kernels. */
bool fatinspect_fatbin_find_source(const fatinspect_fatbin *fatbin, struct decoder *decoder,
                                   const char **name, fatinspect_error **error);
