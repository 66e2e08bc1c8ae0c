#include "rewrite/tree.h"

#include "core/io/draft.h"
#include "rewrite/leftovers.h"

#include <errno.h>
#include <stdlib.h>

/* `name` is "" for the root. */
static bool add_name(struct tree *tree, struct name_on_disk folder, const char *name,
                     fatinspect_error **error)
{
    const char *slash = *name && !ends_with(folder.path, "/") ? "/" : "";
    struct name_on_disk entry = {
        fatinspect_arena_printf(&tree->arena, error, "%s%s%s", folder.path, slash, name),
        .cache = folder.cache};
    if (!entry.path)
        return false;
    if (lstat(entry.path, &entry.status) != 0)
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot open", entry.path);
    if (*name && S_ISDIR(entry.status.st_mode))
        entry.cache = fatinspect_cache_at(entry.path, folder.cache);
    entry.cache_path = entry.cache == folder.cache ? folder.cache_path : entry.path;
    return PUSH(tree->names, entry, error);
}

static bool add_entries(struct tree *tree, struct name_on_disk folder, bool tidy,
                        fatinspect_error **error)
{
    struct folder listed = {0};
    bool ok = fatinspect_root_list(OUR_ROOT, folder.path, &listed, error);
    errno = listed.failure;
    ok = ok && (!errno || FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot list", folder.path));
    FOR_EACH (entry, listed.entries) {
        if (!fatinspect_draft_maker(entry->name))
            ok = ok && add_name(tree, folder, entry->name, error);
        else if (tidy)
            fatinspect_remove_if_left_over(fatinspect_path("%s/%s", folder.path, entry->name).s);
    }
    fatinspect_folder_release(&listed);
    return ok;
}

bool fatinspect_tree_list(const char *root, bool tidy, struct tree *tree, fatinspect_error **error)
{
    bool ok = add_name(tree, (struct name_on_disk){root}, "", error);
    for (size_t i = 0; ok && i < tree->names.count; i++)
        if (S_ISDIR(tree->names.items[i].status.st_mode))
            ok = add_entries(tree, tree->names.items[i], tidy, error);
    return ok;
}

bool fatinspect_tree_chain_links(struct tree *tree, fatinspect_error **error)
{
    struct map last_names[2] = {0}; /* by inode */
    bool ok = true;
    FOR_EACH (name, tree->names) {
        if (!ok || !S_ISREG(name->status.st_mode))
            continue;
        void **last = fatinspect_map_slot(&last_names[name->item != NULL],
                                          fatinspect_inode_key(&name->status).s, error);
        ok = last != NULL;
        name->is_later_link = last && *last;
        if (name->is_later_link)
            ((struct name_on_disk *)*last)->next_link = name;
        if (last)
            *last = name;
    }
    fatinspect_map_release(&last_names[0]);
    fatinspect_map_release(&last_names[1]);
    return ok;
}

void fatinspect_tree_release(struct tree *tree)
{
    free(tree->names.items);
    fatinspect_arena_release(&tree->arena);
}
