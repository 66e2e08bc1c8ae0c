#include "rewrite/records.h"

#include "rewrite/conda_update.h"
#include "tree/root.h"

#include <fnmatch.h>
#include <stdlib.h>

/* The paths in each record start from the folder that holds its own. */
static const struct {
    const char *pattern;
    __typeof__(&fatinspect_python_record_update) update;
} kinds[] = {
    {"*.dist-info/RECORD", fatinspect_python_record_update},
    {"*/conda-meta/*.json", fatinspect_conda_record_update},
    {"*/info/paths.json", fatinspect_conda_record_update},
};

struct search {
    struct tree *tree;
    struct map by_path, by_base_name; /* of the names with an item */
    struct package_record *record;    /* in hand, */
    struct path base;                 /* and the folder from which its paths start */
    fatinspect_error *cause;
};

static const struct digest *take_listed(const char *listed, void *data)
{
    struct search *search = data;
    if (!fatinspect_map_find(&search->by_base_name, base_name(listed)))
        return NULL;
    struct path whole = fatinspect_path("%s/%s", *listed == '/' ? "" : search->base.s, listed);
    struct name_on_disk *name =
        fatinspect_map_find(&search->by_path, fatinspect_root_resolve(OUR_ROOT, whole.s).s);
    struct arena *arena = &search->tree->arena;
    struct mention *mention =
        name ? fatinspect_arena_alloc(arena, 1, sizeof *mention, &search->cause) : NULL;
    if (mention) {
        *mention = (struct mention){
            search->record, fatinspect_arena_copy(arena, listed, &search->cause), name->mentions};
        name->mentions = mention;
    }
    return NULL;
}

static bool read_record(struct search *search, struct package_record record)
{
    struct arena *arena = &search->tree->arena;
    struct contents contents;
    if (!(record.path = fatinspect_arena_copy(arena, record.path, &search->cause)) ||
        !(search->record = fatinspect_arena_alloc(arena, 1, sizeof record, &search->cause)) ||
        !fatinspect_root_read(OUR_ROOT, record.path, &contents, &search->cause))
        return false;
    *search->record = record;
    search->base = fatinspect_path_folder(fatinspect_path_folder(record.path).s);
    struct arena scratch = {0};
    struct bytes text = {(const uint8_t *)contents.data, contents.size};
    if (contents.data)
        record.update(text, take_listed, search, &scratch, &text, &search->cause);
    else
        fatinspect_error_set_errno(&search->cause, FATINSPECT_UNREADABLE, contents.failure,
                                   "cannot read");
    fatinspect_arena_release(&scratch);
    free(contents.data);
    return !search->cause;
}

/* A record that cannot be read might list any file, so nothing is changed then. */
static bool search_record(struct search *search, const char *path, fatinspect_error **error)
{
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (fnmatch(kinds[i].pattern, path, 0) == 0 && lstat(path, &status) == 0 &&
            S_ISREG(status.st_mode) &&
            !read_record(search,
                         (struct package_record){path, (uint64_t)status.st_size, kinds[i].update}))
            return PASS_ON(error, fatinspect_error_wrap(
                                      search->cause, NO_OFFSET,
                                      "nothing was slimmed, for the package record %s", path));
    return true;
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
        ok = ok && (!any || name->cache || search_record(&search, name->path, error));
    for (struct path above = fatinspect_path("%s", tree->names.items->path);
         ok && any && also_above && *above.s;) {
        above = fatinspect_path_folder(above.s);
        ok = search_folder(&search, above.s, "/RECORD", error) &&
             search_record(&search, fatinspect_path("%s/info/paths.json", above.s).s, error) &&
             search_folder(&search, fatinspect_path("%s/conda-meta", above.s).s, "", error);
    }
    fatinspect_map_release(&search.by_path);
    fatinspect_map_release(&search.by_base_name);
    return ok;
}
