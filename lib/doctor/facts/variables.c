#include "doctor/facts/variables.h"

#include <stdlib.h>

enum {
    MOST_BYTES = 1 << 20,
    MOST_VARIABLES = 4096
};

const char *fatinspect_find_variable(const struct contents *variables, const char *name)
{
    const char *all = variables->data;
    for (size_t at = 0; at < variables->size; at += strlen(all + at) + 1)
        if (starts_with(all + at, name) && all[at + strlen(name)] == '=')
            return all + at + strlen(name) + 1;
    return NULL;
}

bool fatinspect_set_variable(struct contents *variables, const char *assignment,
                             fatinspect_error **error)
{
    size_t size = strlen(assignment) + 1;
    size_t count = 0;
    for (size_t at = 0; at < variables->size; at += strlen(variables->data + at) + 1)
        count++;
    if (variables->size + size > MOST_BYTES || count == MOST_VARIABLES)
        return FAIL(error, FATINSPECT_OVER_LIMIT,
                    "the container image sets more than %d variables, or more than 1 MiB of them",
                    MOST_VARIABLES);
    char *data = allocated(realloc(variables->data, variables->size + size), error);
    if (!data)
        return false;
    memmove(data + size, data, variables->size);
    memcpy(data, assignment, size);
    *variables = (struct contents){data, variables->size + size};
    return true;
}

void fatinspect_unset_variable(struct contents *variables, const char *name)
{
    size_t kept = 0;
    for (size_t at = 0, size; at < variables->size; at += size) {
        const char *entry = variables->data + at;
        size = strlen(entry) + 1;
        if (starts_with(entry, name) && entry[strlen(name)] == '=')
            continue;
        memmove(variables->data + kept, entry, size);
        kept += size;
    }
    variables->size = kept;
}
