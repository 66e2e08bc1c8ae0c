#include "tree/archive/copy.h"

#include "core/base/error.h"
#include "tree/archive/read_ahead.h"

static bool copy_all(struct read_ahead *ahead, struct spool *spool, uint64_t limit,
                     fatinspect_error **error)
{
    uint64_t size = 0;
    for (struct bytes block; fatinspect_read_ahead_next(ahead, &block, error);) {
        if (!block.size)
            return true;
        if ((size += block.size) > limit)
            return OVER_LIMIT(error, "its size", "max-member-size", limit);
        if (!fatinspect_spool_append(spool, block.data, block.size, error))
            return false;
    }
    return false;
}

bool fatinspect_copy_to_spool(struct stream *stream, struct spool *spool, uint64_t limit,
                              size_t threads, struct progress *progress, fatinspect_error **error)
{
    struct read_ahead ahead = fatinspect_read_ahead(stream, threads, progress);
    bool ok = copy_all(&ahead, spool, limit, error);
    fatinspect_read_ahead_release(&ahead);
    return ok;
}
