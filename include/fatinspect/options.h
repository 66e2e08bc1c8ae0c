/* Options for reading files: limits, threads, patterns and progress reports. */
#ifndef FATINSPECT_OPTIONS_H
#define FATINSPECT_OPTIONS_H

#include "base.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_options. */
enum {
    /** Also treat a file as damaged if a record in .nvFatBinSegment does not point to a fatbin. */
    FATINSPECT_CHECK_RECORDS = 1 << 0,
    /** Do not search data sections for embedded code. */
    FATINSPECT_SKIP_EMBEDDED = 1 << 1,
    /** In a scan, skip packages and static archives. */
    FATINSPECT_SKIP_PACKAGES = 1 << 2,
    /** Also search data sections for cubins and PTX in bare zstd frames. Since 1.1. */
    FATINSPECT_SEARCH_COMPRESSED = 1 << 6,
    /** In a scan, also read the files that later layers of a container image hide. Since 1.1. */
    FATINSPECT_READ_HIDDEN = 1 << 21,
    /**
     * If a container image has several platforms, read the Arm platform if there is one. Since 1.2.
     */
    FATINSPECT_PREFER_ARM = 1 << 22
};

/**
 * Receives the progress of long work. `total` is 0 if it is not known. If you return false, the
 * work fails with FATINSPECT_STOPPED.
 */
typedef bool (*fatinspect_progress_fn)(const char *task, uint64_t done, uint64_t total, void *data);

/**
 * The options for opening a file, and for all later work on that file. NULL selects all defaults.
 * An input that exceeds a limit gives FATINSPECT_OVER_LIMIT.
 */
typedef struct fatinspect_options {
    size_t size;
    uint32_t flags;
    uint32_t jobs; /**< The most threads to use. Default: only the calling thread. */
    /**
     * The bytes of one image after decompression. Default: 1 GiB. This also limits the memory that
     * one result keeps for the kernels of a fatbin or a file, but 16 MiB is always allowed for
     * that.
     */
    uint64_t max_image_size;
    /** The bytes of one file or package after decompression. Default: 256 GiB. */
    uint64_t max_total_size;
    /** The bytes of one member of a package, or of a pipe that is not a tar. Default: 16 GiB. */
    uint64_t max_member_size;
    /**
     * The fatbins or images in a file, the kernels in an image, and the members in a package. A
     * member counts once more for each 512 bytes of its path. Default: 2 million.
     */
    uint64_t max_entries;
    uint64_t max_depth; /**< The levels of packages inside packages. Default: 8. */
    /**
     * The bytes in the name of a kernel or a member, or in a string of an image's header. Default:
     * 64 KiB.
     */
    uint64_t max_name_length;
    /** The bytes of one demangled name. Default: 256 KiB. A value above 1 GiB counts as 1 GiB. */
    uint64_t max_demangled_size;
    /**
     * For scans: `include` and `exclude` are lists of shell patterns, ended by NULL. A pattern
     * matches a path if it matches any sequence of complete components in the path. `*` also
     * matches `/`.
     *
     * With `include`, a binary is read only if its name matches, or the name of a link to it.
     */
    const char *const *include;
    /**
     * Files, folders and packages that match are not read. The folders above a path that you add
     * are not compared with these patterns.
     */
    const char *const *exclude;
    fatinspect_progress_fn progress;
    void *progress_data;
    /**
     * The platform to read from a container image, such as "linux/arm64" or "aarch64". Default: the
     * only platform, or otherwise the platform of this machine. Since 1.1.
     */
    const char *platform;
    /**
     * If an input has several container images: the tag or digest of the one to read. Since 1.1.
     */
    const char *tag;
} fatinspect_options;

/**
 * Gets a good value for `jobs`: the number of cores that this process may use. The value is lower
 * if a container's quota limits processor time or memory. Since 1.1.
 */
FATINSPECT_API unsigned fatinspect_default_jobs(void);

FATINSPECT_END_C

#endif
