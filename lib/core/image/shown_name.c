/* Makes the form of a C++ name that is shown to people. */
#include "core/base/options.h"
#include "core/base/text.h"
#include "core/image/name.h"

#include <stdlib.h>

const char *fatinspect_name_to_show(const char *name, struct arena *arena, fatinspect_error **error)
{
    fatinspect_options limits;
    struct buffer scratch = {0};
    fatinspect_error *cause = NULL;
    const char *shown = fatinspect_options_resolve(&limits, NULL, &cause)
                            ? fatinspect_name_demangle(name, arena, &scratch, &limits, &cause)
                            : NULL;
    free(scratch.data);
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY) {
        fatinspect_error_pass(error, cause);
        return NULL;
    }
    fatinspect_error_free(cause);
    shown = shown ? shown : name;
    return starts_with(shown, "void ") ? shown + strlen("void ") : shown;
}
