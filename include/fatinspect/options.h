/* Limits, threads and progress reports: how files are read. */
#ifndef FATINSPECT_OPTIONS_H
#define FATINSPECT_OPTIONS_H

#include "base.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_options. */
enum {
    /** Also call a file damaged if a .nvFatBinSegment record no longer reaches a fatbin. */
    FATINSPECT_CHECK_RECORDS = 1 << 0,
    /** Do not search data sections for embedded code. */
    FATINSPECT_SKIP_EMBEDDED = 1 << 1,
    /** In a scan, skip packages and static archives. */
    FATINSPECT_SKIP_PACKAGES = 1 << 2,
    /** Also search data sections for cubins and PTX in bare zstd frames. Since 1.1. */
    FATINSPECT_SEARCH_COMPRESSED = 1 << 6,
    /** In a scan, also read the files that later layers of an image hide. Since 1.1. */
    FATINSPECT_READ_HIDDEN = 1 << 21,
    /** Of a container image for several platforms, read that for Arm if there is one. Since 1.2. */
    FATINSPECT_PREFER_ARM = 1 << 22
};

/**
 * Tells how far long work has come; `total` is 0 where it is not known. Return false to have that
 * work fail with FATINSPECT_STOPPED.
 */
typedef bool (*fatinspect_progress_fn)(const char *task, uint64_t done, uint64_t total, void *data);

/**
 * How a file is opened, and how all later work on it is done. NULL selects every default.
 * Exceeding a limit gives FATINSPECT_OVER_LIMIT.
 */
typedef struct fatinspect_options {
    size_t size;
    uint32_t flags;
    uint32_t jobs;               /**< The most threads to use. Default: none but the caller's. */
    uint64_t max_image_size;     /**< Expanded bytes of one image. Default: 1 GiB. */
    uint64_t max_total_size;     /**< Expanded bytes of one file or package. Default: 256 GiB. */
    uint64_t max_member_size;    /**< Bytes of one member of a package. Default: 16 GiB. */
    uint64_t max_entries;        /**< Images in a file; members in a package. Default: 2 million. */
    uint64_t max_depth;          /**< Packages within packages. Default: 8. */
    uint64_t max_name_length;    /**< Bytes in a name from a file. Default: 64 KiB. */
    uint64_t max_demangled_size; /**< Bytes that one name may demangle to. Default: 256 KiB. */
    /**
     * For scans: NULL-ended lists of shell patterns. A pattern matches a path if it matches any
     * run of whole components in it, and `*` also matches `/`. Excluded files, folders and packages
     * are not read; the folders above a path that you add exclude nothing. With `include`, only the
     * binaries that match are read, by their own name or that of a link to them.
     */
    const char *const *include;
    const char *const *exclude;
    fatinspect_progress_fn progress;
    void *progress_data;
    /**
     * For container images: the platform, such as "linux/arm64" or "aarch64". Default: the only
     * one, else that of this machine. Since 1.1.
     */
    const char *platform;
    /** Which to read of several container images in one input: its tag or digest. Since 1.1. */
    const char *tag;
} fatinspect_options;

/**
 * A good value for `jobs`: the cores that this process may run on, or fewer under a container's
 * quota of processor time or memory. Since 1.1.
 */
FATINSPECT_API unsigned fatinspect_default_jobs(void);

FATINSPECT_END_C

#endif
