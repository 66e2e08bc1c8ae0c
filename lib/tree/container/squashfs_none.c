/* Stands in for squashfs.c and squashfs_blocks.c in a build without libsquashfs. */
#include "tree/container/container.h"

bool fatinspect_container_read_squashfs(struct container *container, const struct source *source,
                                        fatinspect_error **error)
{
    (void)container, (void)source;
    return FAIL(error, FATINSPECT_UNSUPPORTED,
                "this build does not read SquashFS; unpack it, or build with libsquashfs");
}

void fatinspect_squashfs_free(struct squashfs *squashfs)
{
    (void)squashfs;
}
