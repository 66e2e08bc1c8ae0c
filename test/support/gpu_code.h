/* Builds cubins, PTX and fatbins. It shares no code and no constants with the library. */
#pragma once

#include "blob.h"

enum {
    KIND_PTX = 0x1,
    KIND_CUBIN = 0x2,
    KIND_LTO = 0x8,
    KIND_TILE = 0x80,

    WITH_LZ4 = 0x2000,
    WITH_ZSTD = 0x8000,
    OBFUSCATED = 0x10000,
    SUFFIX_A = 0x100000,
    SUFFIX_F = 0x200000,

    /* Offsets in a fatbin of the fields of its first entry. */
    FIRST_KIND = 0x10,
    FIRST_HEADER_SIZE = 0x14,
    FIRST_PADDED_SIZE = 0x18,
    FIRST_COMPRESSED_SIZE = 0x20,
    FIRST_DESCRIPTOR = 0x24,
    FIRST_ARCH = 0x2c,
    FIRST_FLAGS = 0x38,
    FIRST_EXPANDED_SIZE = 0x48,
};

struct entry {
    unsigned kind, arch, major, minor;
    uint64_t flags;
    struct blob payload; /* compressed here if the flags say so */
    const char *identifier, *options;
};

/*
 * `kernels` are names between commas. Each stores to memory, but for those written with a `-` in
 * front, which only exit. The cubin has ABI 7; `toolkit` is 124 for CUDA 12.4, or 0.
 */
struct blob cubin_of(unsigned arch, const char *kernels, unsigned toolkit, bool relocatable);
struct blob ptx_of(const char *target, const char *kernels, const char *version);

struct blob fatbin_of(const struct entry *entries, size_t count);

/*
 * Fatbins in a row, from a description such as "sm_80 compute_80:v7.0 | sm_90a:zstd:k=f,g".
 * A `|` starts another fatbin, and each word is an entry: its target, then any of
 *   :k=NAMES   its kernels, as above (default: one named "probe")
 *   :vX.Y      the toolkit of a cubin, or the version of PTX (default: none, and 5.0)
 *   :lz4 :zstd its compression
 *   :rdc       a relocatable cubin
 *   :f=NAME    PTX that defines this function
 *   :c=NAME    PTX with one more kernel, "caller", which calls this function
 *   :managed   PTX with a managed variable
 */
struct blob fatbins(const char *description);

/* A fatinspect_run_fn that stands in for ptxas 12.4. Its cubin is `*(struct blob *)cubin`. */
int stand_in_ptxas(const char *const *command, const char *folder, char *output, size_t size,
                   void *cubin);
