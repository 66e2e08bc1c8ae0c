/* Stands in for libarchive.c in a build without libarchive. */
#include "tree/archive/libarchive.h"

static bool refuse(fatinspect_error **error)
{
    return FAIL(error, FATINSPECT_UNSUPPORTED,
                "this build does not read packages; unpack it, or build with libarchive");
}

bool fatinspect_unzip_first(struct stream *zip, struct unpacking *unpacking, stream_fn receive,
                            void *data, fatinspect_error **error)
{
    (void)zip, (void)unpacking, (void)receive, (void)data;
    return refuse(error);
}

bool fatinspect_walk_members(struct stream *archive, enum member_format format,
                             struct unpacking *unpacking, member_fn receive, void *data,
                             fatinspect_error **error)
{
    (void)archive, (void)format, (void)unpacking, (void)receive, (void)data;
    return refuse(error);
}

bool fatinspect_expand(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error)
{
    (void)packed, (void)unpacking, (void)receive, (void)data;
    return refuse(error);
}
