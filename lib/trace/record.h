/* Reads the two formats in which a trace is stored: the binary log, and JSON. */
#pragma once

#include "report/trace.h"

enum {
    TRACE_VERSION = 1 /* of the JSON */
};

/* Both fill a trace that has no more than its status. `options` are resolved. */
bool fatinspect_trace_read_log(const struct source *source, const fatinspect_options *options,
                               fatinspect_trace *trace, fatinspect_error **error);
bool fatinspect_trace_read_json(struct bytes text, fatinspect_trace *trace,
                                fatinspect_error **error);
/* Tells the two apart, and reads either. */
bool fatinspect_trace_read(const struct source *source, const fatinspect_options *options,
                           fatinspect_trace *trace, fatinspect_error **error);
