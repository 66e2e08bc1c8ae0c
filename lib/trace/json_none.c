/* Replaces json_reader.c in a build without Jansson. */
#include "trace/record.h"

bool fatinspect_trace_json_available(fatinspect_error **error)
{
    return FAIL(error, FATINSPECT_UNSUPPORTED,
                "trace records need Jansson, which this build lacks");
}

bool fatinspect_trace_read_json(struct bytes text, fatinspect_trace *trace,
                                fatinspect_error **error)
{
    (void)text, (void)trace;
    return fatinspect_trace_json_available(error);
}
