/* Stands in for demangle.c in a build without libiberty. */
#include "core/image/name.h"

const char *fatinspect_name_demangle(const char *name, struct arena *arena, struct buffer *scratch,
                                     const fatinspect_options *limits, fatinspect_error **error)
{
    (void)arena, (void)scratch, (void)limits, (void)error;
    return name;
}
