/* Writing a file safely. */
#ifndef FATINSPECT_SAVE_H
#define FATINSPECT_SAVE_H

#include "error.h"

FATINSPECT_BEGIN_C

/** Flags of fatinspect_save(). */
enum {
    /** Fail if anything has that name already, even a link. */
    FATINSPECT_SAVE_NEW = 1 << 24,
    /**
     * Put a new file in the place of whatever has that name, and never write through a link or to a
     * device. Use it when the name comes from an inspected file.
     */
    FATINSPECT_SAVE_NO_FOLLOW = 1 << 25,
    /** Flush the new file to the disk before it replaces the old one, and never write in place. */
    FATINSPECT_SAVE_ATOMIC = 1 << 26
};

/**
 * Writes a file beside `path` and then renames it, so a failure leaves the old file as it was. A
 * link stays a link, and a file keeps its permissions. A pipe or a device is written to directly.
 * So is a file that cannot be replaced, because its folder is read-only or it is a mount point.
 * Signals such as Ctrl-C wait while the calling thread writes the new file. Fails with
 * FATINSPECT_UNWRITABLE. Since 1.1.
 */
FATINSPECT_API bool fatinspect_save(const char *path, const void *data, size_t size, unsigned flags,
                                    fatinspect_error **error);

FATINSPECT_END_C

#endif
