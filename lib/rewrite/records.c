#include "rewrite/records.h"

#include "package/index.h"

/* A record that cannot be read might list any file, so nothing is changed then. */
static bool add_mentions(struct tree *tree, const struct map *by_path,
                         const struct installed_package *package, fatinspect_error **error)
{
    struct stat status;
    if (lstat(package->record, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    fatinspect_error *cause = fatinspect_error_copy(package->damage);
    if (package->failure)
        fatinspect_error_set_errno(&cause, FATINSPECT_UNREADABLE, package->failure, "cannot read");
    if (cause)
        return PASS_ON(
            error, fatinspect_error_wrap(cause, NO_OFFSET,
                                         "nothing was changed, because of the package record %s",
                                         package->record));
    struct arena *arena = &tree->arena;
    struct package_record *record = fatinspect_arena_alloc(arena, 1, sizeof *record, error);
    if (!record || !(record->path = fatinspect_arena_copy(arena, package->record, error)))
        return false;
    record->size = (uint64_t)status.st_size;
    record->update =
        package->is_conda_record ? fatinspect_conda_record_update : fatinspect_python_record_update;
    FOR_EACH (claim, package->claims) {
        struct path whole =
            fatinspect_path("%s/%s", *claim->name == '/' ? "" : package->base, claim->name);
        struct name_on_disk *name =
            fatinspect_map_find(by_path, fatinspect_root_resolve(OUR_ROOT, whole.s).s);
        if (!name)
            continue;
        struct mention *mention = fatinspect_arena_alloc(arena, 1, sizeof *mention, error);
        if (!mention || !(mention->name = fatinspect_arena_copy(arena, claim->name, error)))
            return false;
        mention->record = record;
        mention->next = name->mentions;
        name->mentions = mention;
    }
    return true;
}

bool fatinspect_find_mentions(struct tree *tree, bool also_above, fatinspect_error **error)
{
    struct package_index index = {OUR_ROOT, &(fatinspect_options){.jobs = 1}, .wants_all = true};
    struct map by_path = {0};
    bool ok = true;
    FOR_EACH (name, tree->names)
        if (name->item)
            ok = ok && fatinspect_map_set(&by_path, name->path, name, error) &&
                 fatinspect_index_add_file(&index, name->path, &name->status, error);
    FOR_EACH (name, tree->names) /* a RECORD also lists programs that lie elsewhere, as in bin */
        if (by_path.tree && !name->cache && ends_with(name->path, ".dist-info"))
            ok = ok &&
                 fatinspect_index_add_folder(&index, fatinspect_path_folder(name->path).s, error);
    ok = ok && fatinspect_index_read(&index, error);
    struct path inside = fatinspect_path("%s/", tree->names.items->path);
    FOR_EACH (package, index.packages)
        if (also_above || starts_with(package->record, inside.s))
            ok = ok && add_mentions(tree, &by_path, package, error);
    fatinspect_index_release(&index);
    fatinspect_map_release(&by_path);
    return ok;
}
