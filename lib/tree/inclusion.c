#include "tree/inclusion.h"

#include "tree/pattern.h"

bool fatinspect_inclusion_init(struct inclusion *inclusion, const char *const *patterns,
                               struct arena *arena, fatinspect_error **error)
{
    size_t count = 0;
    while (patterns && patterns[count])
        count++;
    if (!count)
        return true;
    inclusion->patterns = fatinspect_arena_alloc(arena, count, sizeof *inclusion->patterns, error);
    if (!inclusion->patterns)
        return false;
    for (size_t i = 0; i < count; i++)
        inclusion->patterns[i].text = patterns[i];
    inclusion->count = count;
    return true;
}

bool fatinspect_inclusion_try(struct inclusion *inclusion, const char *path)
{
    bool is_included = !inclusion->count;
    for (size_t i = 0; i < inclusion->count; i++) {
        struct include_pattern *pattern = &inclusion->patterns[i];
        if (fatinspect_path_matches((const char *[]){pattern->text, NULL}, path)) {
            pattern->has_matched = true;
            is_included = true;
        }
    }
    return is_included;
}

bool fatinspect_inclusion_review(struct inclusion *inclusion, const char *first_input,
                                 size_t input_count, struct arena *arena, fatinspect_error **error)
{
    for (size_t i = 0; i < inclusion->count; i++) {
        struct include_pattern *pattern = &inclusion->patterns[i];
        pattern->warning = NULL;
        if (!pattern->has_matched &&
            !(pattern->warning = fatinspect_arena_printf(
                  arena, error, "%s%s: the include pattern '%s' matches nothing", first_input,
                  input_count > 1 ? " and the other inputs" : "", pattern->text)))
            return false;
    }
    return true;
}
