#include "tree/jansson.h"

static struct jansson lib;

#define FIND(name) OPTIONAL_SYMBOL(lib, name, json_##name, LINK_JANSSON)
static struct optional_library libjansson =
    OPTIONAL_LIBRARY("libjansson.so.4", JANSSON_FUNCTIONS(FIND));

const struct jansson *fatinspect_jansson(fatinspect_error **error)
{
    const char *problem = fatinspect_load_library(&libjansson);
    return !problem ||
                   FAIL(error, FATINSPECT_UNSUPPORTED, "reading JSON needs Jansson (%s)", problem)
               ? &lib
               : NULL;
}

json_t *fatinspect_json_parse(struct bytes *text, size_t flags, fatinspect_error **error)
{
    json_error_t cause;
    if (!fatinspect_jansson(error))
        return NULL;
    json_t *value = lib.loadb((const char *)text->data, text->size, flags, &cause);
    struct bytes taken;
    if (value && bytes_take(text, (size_t)cause.position, &taken))
        return value;
    /* Where an allocation fails, Jansson often gives no text. */
    if (!*cause.text || json_error_code(&cause) == json_error_out_of_memory)
        return allocated(NULL, error);
    (void)DAMAGED(error, NO_OFFSET, "it is not valid JSON: line %d: %s", cause.line, cause.text);
    return NULL;
}
