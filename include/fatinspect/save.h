/* Write a file without the risk of losing the old file. */
#ifndef FATINSPECT_SAVE_H
#define FATINSPECT_SAVE_H

#include "error.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_save(). */
enum {
    /** Fail if the path already exists, even as a link. */
    FATINSPECT_SAVE_NEW = 1 << 24,
    /**
     * Replace whatever is at the path with a new file. Never write through a link or to a device.
     * Use this flag if the name comes from an inspected file.
     */
    FATINSPECT_SAVE_NO_FOLLOW = 1 << 25,
    /** Flush the new file to the disk before it replaces the old one, and never write in place. */
    FATINSPECT_SAVE_ATOMIC = 1 << 26
};

/**
 * Writes `data` to a new file beside `path`, and then renames the new file to `path`. So a failure
 * leaves the old file unchanged. A link stays a link. A file keeps its permissions and its access
 * control list. Signals such as Ctrl-C are delayed while the calling thread writes the new file.
 *
 * A pipe or a device is written directly. A file is also written directly if it cannot be replaced,
 * because its folder is read-only or the file is a mount point.
 *
 * The error is FATINSPECT_UNWRITABLE.
 *
 * Returns false on failure. Since 1.1.
 */
FATINSPECT_API bool fatinspect_save(const char *path, const void *data, size_t size, unsigned flags,
                                    fatinspect_error **error);

FATINSPECT_END_C

#endif
