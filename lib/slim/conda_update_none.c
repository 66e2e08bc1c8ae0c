/* Stands in for conda_update.c in a build without Jansson. */
#include "doctor/conda_record.h"
#include "slim/conda_update.h"

bool fatinspect_conda_record_update(struct bytes *record, const char *path,
                                    const struct digest *digest, struct arena *arena,
                                    fatinspect_error **error)
{
    (void)record, (void)path, (void)digest, (void)arena;
    return REFUSE(error, "%s", fatinspect_conda_reader_problem());
}
