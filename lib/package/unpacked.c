#include "package/unpacked.h"

#include <stdlib.h>

void fatinspect_unpacked_release(struct unpacked *unpacked)
{
    FOR_EACH (file, unpacked->files)
        fatinspect_file_close(*file);
    FOR_EACH (file, unpacked->hidden)
        fatinspect_file_close(*file);
    FOR_EACH (container, unpacked->containers)
        fatinspect_container_free(*container);
    FOR_EACH (package, unpacked->packages)
        free(*package);
    free(unpacked->hidden.items);
    free(unpacked->containers.items);
    free(unpacked->files.items);
    free(unpacked->packages.items);
    free(unpacked->warnings.items);
    free(unpacked->notes.items);
    fatinspect_arena_release(&unpacked->strings);
    *unpacked = (struct unpacked){.others = 0};
}

/* Hands over an array of pointers, for as long as `ok` holds. */
#define MOVE_ALL(to, from, ok, error)                                                              \
    FOR_EACH (item, from)                                                                          \
        if (((ok) = (ok) && PUSH(to, *item, error)))                                               \
    *item = NULL

bool fatinspect_unpacked_append(struct unpacked *whole, struct unpacked *part,
                                fatinspect_error **error)
{
    bool ok = true;
    MOVE_ALL(whole->containers, part->containers, ok, error);
    MOVE_ALL(whole->packages, part->packages, ok, error);
    MOVE_ALL(whole->files, part->files, ok, error);
    MOVE_ALL(whole->hidden, part->hidden, ok, error);
    FOR_EACH (warning, part->warnings)
        ok = ok && PUSH(whole->warnings, *warning, error);
    FOR_EACH (link, part->notes)
        ok = ok && PUSH(whole->notes, *link, error);
    fatinspect_arena_adopt(&whole->strings, &part->strings);
    whole->others += part->others;
    fatinspect_unpacked_release(part);
    return ok;
}
