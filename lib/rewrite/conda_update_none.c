/* Replaces conda_update.c in a build without Jansson. */
#include "package/conda_record.h"
#include "rewrite/digests.h"

bool fatinspect_conda_record_update(struct bytes record, digest_fn digest_of, void *data,
                                    struct arena *arena, struct bytes *updated,
                                    fatinspect_error **error)
{
    (void)record, (void)digest_of, (void)data, (void)arena, (void)updated;
    return fatinspect_can_read_conda_records(error);
}
