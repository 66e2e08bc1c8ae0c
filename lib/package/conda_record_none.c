/* Stands in for conda_record.c in a build without Jansson. */
#include "core/base/error.h"
#include "package/conda_record.h"

bool fatinspect_can_read_conda_records(fatinspect_error **error)
{
    return FAIL(error, FATINSPECT_UNSUPPORTED, "this build has no Jansson");
}

bool fatinspect_conda_record_read(struct bytes record, conda_file_fn receive, void *data,
                                  fatinspect_error **error)
{
    (void)record, (void)receive, (void)data;
    return fatinspect_can_read_conda_records(error);
}
