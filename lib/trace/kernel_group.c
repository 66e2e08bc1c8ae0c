#include "trace/kernel_group.h"

#include "core/image/name.h"

#include <stdlib.h>

struct kernel_group *fatinspect_group_kernel(struct judging *judging, struct kernel_groups *groups,
                                             const char *key, const struct logged *kernel)
{
    char whole_key[2 * FATINSPECT_TEXT_SIZE];
    struct text text = text_in(whole_key, sizeof whole_key);
    if (kernel)
        fatinspect_text_add(&text, "%u %d %u ", kernel->parent->key.parent,
                            is_from_memory(kernel->parent), kernel->key.gpu);
    fatinspect_text_add(&text, "%s", key);
    void **slot = fatinspect_map_slot(&groups->by_key, whole_key, judging->error);
    if (!slot)
        return NULL;
    if (!*slot && !((*slot = fatinspect_arena_alloc(&judging->arena, 1, sizeof(struct kernel_group),
                                                    judging->error)) &&
                    PUSH(groups->items, *slot, judging->error)))
        return NULL;
    struct kernel_group *group = *slot;
    struct insight *insight = insight_of(judging, kernel);
    if (insight->last_group != group || !group->count) {
        if (group->count < KERNELS_NAMED)
            group->named[group->count] = kernel;
        group->count++;
    }
    insight->last_group = group;
    return group;
}

void fatinspect_kernel_groups_release(struct kernel_groups *groups)
{
    fatinspect_map_release(&groups->by_key);
    free(groups->items.items);
}

static bool add_name(struct judging *judging, const char *mangled, struct text *text)
{
    const char *name = fatinspect_name_to_show(mangled, &judging->arena, judging->error);
    if (name)
        fatinspect_text_add(text, "`%s`", shortened(name).s);
    return name != NULL;
}

static bool name_kernel(struct judging *judging, const struct logged *entry, struct text *text)
{
    const struct insight *kernel = insight_of(judging, entry);
    if (kernel->name && !add_name(judging, kernel->name, text))
        return false;
    if (!kernel->name)
        fatinspect_text_add(text, "%s", entry ? "the code" : "an unknown kernel");
    if (kernel->source)
        fatinspect_text_add(text, " of %.100s", kernel->source);
    if (kernel->name || !kernel->example)
        return true;
    fatinspect_text_add(text, " that has ");
    if (!add_name(judging, kernel->example, text))
        return false;
    if (kernel->sibling_count > 1)
        fatinspect_text_add(text, " and %s",
                            fatinspect_count_text(kernel->sibling_count - 1, "more kernel").s);
    return true;
}

bool fatinspect_name_group(struct judging *judging, const struct kernel_group *group,
                           struct text *text)
{
    size_t named = MIN(group->count, (size_t)KERNELS_NAMED);
    for (size_t i = 0; i < named; i++) {
        fatinspect_text_add(text, "%s", i ? "; " : "");
        if (!name_kernel(judging, group->named[i], text))
            return false;
    }
    if (group->count > named)
        fatinspect_text_add(text, "; and %zu more", group->count - named);
    if (group->named[0] && is_from_memory(group->named[0]->parent))
        fatinspect_text_add(text, " (which this file loaded from memory)");
    else if (group->named[0] && loader_of(judging, group->named[0]->parent))
        fatinspect_text_add(text, " (for %.100s)",
                            base_name(text_of(loader_of(judging, group->named[0]->parent))));
    return true;
}
