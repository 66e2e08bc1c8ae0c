/* Which records of pip and conda list the files that may change. */
#include "container/root.h"
#include "doctor/conda_record.h"
#include "slim/python_record.h"
#include "slim/tree.h"

#include <fnmatch.h>
#include <stdlib.h>

struct search {
    struct tree *tree;
    struct map by_path, by_base_name; /* of the names with an item */
    struct path record;               /* in hand, */
    struct path base;                 /* and the folder from which its paths start */
    fatinspect_error *cause;
};

static void take_listed(const char *listed, void *data)
{
    struct search *search = data;
    if (!fatinspect_map_find(&search->by_base_name, base_name(listed)))
        return;
    struct path whole = fatinspect_path("%s/%s", *listed == '/' ? "" : search->base.s, listed);
    struct name_on_disk *name =
        fatinspect_map_find(&search->by_path, fatinspect_root_resolve(OUR_ROOT, whole.s).s);
    struct arena *arena = &search->tree->arena;
    struct mention *mention =
        name ? fatinspect_arena_alloc(arena, 1, sizeof *mention, &search->cause) : NULL;
    if (!mention)
        return;
    *mention =
        (struct mention){fatinspect_arena_copy(arena, search->record.s, &search->cause),
                         fatinspect_arena_copy(arena, listed, &search->cause), name->mentions};
    name->mentions = mention;
}

/* A record that cannot be read might list any file, so nothing is changed then. */
static bool search_record(struct search *search, const char *path, fatinspect_error **error)
{
    bool is_of_conda = fnmatch("*/conda-meta/*.json", path, 0) == 0;
    struct stat status;
    if ((!is_of_conda && !ends_with(path, ".dist-info/RECORD")) || lstat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return true;
    struct contents contents;
    if (!fatinspect_root_read(OUR_ROOT, path, &contents, error))
        return false;
    struct bytes record = {(const uint8_t *)contents.data, contents.size};
    search->record = fatinspect_path("%s", path);
    search->base = fatinspect_path_folder(fatinspect_path_folder(path).s);
    if (!contents.data)
        fatinspect_error_set_errno(&search->cause, FATINSPECT_UNREADABLE, contents.failure,
                                   "cannot read");
    else if (is_of_conda)
        fatinspect_conda_record_read(record, take_listed, search, &search->cause);
    else
        for (struct record_line line = {0}; fatinspect_record_next(record, &line);)
            take_listed(line.path, search);
    free(contents.data);
    return !search->cause ||
           PASS_ON(error,
                   fatinspect_error_wrap(search->cause, NO_OFFSET,
                                         "nothing was slimmed, for the package record %s", path));
}

/* Tries each entry of a folder, with `ending` after its name. */
static bool search_folder(struct search *search, const char *path, const char *ending,
                          fatinspect_error **error)
{
    struct folder folder = {0};
    bool ok = fatinspect_root_list(OUR_ROOT, *path ? path : "/", &folder, error);
    FOR_EACH (entry, folder.entries)
        ok = ok &&
             search_record(search, fatinspect_path("%s/%s%s", path, entry->name, ending).s, error);
    fatinspect_folder_release(&folder);
    return ok;
}

bool fatinspect_find_mentions(struct tree *tree, bool also_above, fatinspect_error **error)
{
    struct search search = {tree};
    bool ok = true;
    FOR_EACH (name, tree->names)
        if (name->item)
            ok = ok && fatinspect_map_set(&search.by_path, name->path, name, error) &&
                 fatinspect_map_set(&search.by_base_name, base_name(name->path), name, error);
    bool any = search.by_path.tree != NULL;
    FOR_EACH (name, tree->names)
        ok = ok && (!any || search_record(&search, name->path, error));
    for (struct path above = fatinspect_path("%s", tree->names.items->path);
         ok && any && also_above && *above.s;) {
        above = fatinspect_path_folder(above.s);
        ok = search_folder(&search, above.s, "/RECORD", error) &&
             search_folder(&search, fatinspect_path("%s/conda-meta", above.s).s, "", error);
    }
    fatinspect_map_release(&search.by_path);
    fatinspect_map_release(&search.by_base_name);
    return ok;
}
