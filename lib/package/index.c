#include "package/index.h"

#include "core/base/pool.h"
#include "package/conda_record.h"
#include "package/python_record.h"
#include "package/requirement.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

bool fatinspect_is_package_record(const char *path)
{
    return ends_with(path, ".dist-info/RECORD") || ends_with(path, ".dist-info/INSTALLER") ||
           (ends_with(path, ".json") && fnmatch("*conda-meta/*", path, 0) == 0);
}

/* Advice has commands to paste, so a folder's name must not be able to add to one. */
static void make_safe_for_commands(char *word)
{
    for (char *c = word; c && *c; c++)
        if (!is_letter(*c) && !is_digit(*c) && !strchr(c == word ? "_" : "._+!-", *c))
            *c = '_';
}

/* Cuts off what follows the last hyphen, and returns that; or the empty end. */
static char *cut_last_field(char *name)
{
    char *hyphen = strrchr(name, '-');
    if (!hyphen)
        return name + strlen(name);
    *hyphen = '\0';
    return hyphen + 1;
}

/* `stem` is such as "torch-2.1.0", or for conda "pytorch-2.1.0-cuda118_0". */
static bool add_package(struct package_index *index, struct installed_package package,
                        struct path stem, fatinspect_error **error)
{
    struct arena *arena = &index->arena;
    char *name = fatinspect_arena_copy(arena, stem.s, error);
    if (!name || !(package.record = fatinspect_arena_copy(arena, package.record, error)) ||
        !(package.base = fatinspect_arena_copy(arena, package.base, error)))
        return false;
    const char *build = package.is_conda_record ? cut_last_field(name) : "";
    char *version = cut_last_field(name);
    if (!package.is_conda_record)
        fatinspect_spell_package_name(name);
    package.label = fatinspect_arena_printf(arena, error, "%s %s", name, version);
    make_safe_for_commands(name);
    make_safe_for_commands(version);
    package.name = name;
    package.version = version;
    const char *ending = strrchr(name, '-');
    package.product = ending && starts_with(ending, "-cu") && fatinspect_cuda_tag(ending).version
                          ? fatinspect_arena_string(arena, name, (size_t)(ending - name), error)
                          : name;
    const char *parts[] = {name, version, build};
    for (size_t i = 0; i < COUNT_OF(parts) && !package.tag.version; i++)
        package.tag = fatinspect_cuda_tag(parts[i]);
    return package.label && package.product && PUSH(index->packages, package, error);
}

/* Adds the records in `base`, or in its conda-meta. One that cannot be listed stands for them. */
static bool add_records(struct package_index *index, const char *base, bool of_conda,
                        fatinspect_error **error)
{
    const char *ending = of_conda ? ".json" : ".dist-info";
    struct path path = fatinspect_path("%s%s", base, of_conda ? "/conda-meta" : "");
    struct path real = of_conda ? fatinspect_root_resolve(index->root, path.s) : path;
    struct folder folder = {0};
    bool ok = (of_conda && !*real.s) || fatinspect_root_list(index->root, real.s, &folder, error);
    if (of_conda && folder.failure)
        ok = ok && add_package(index,
                               (struct installed_package){path.s, base, .is_conda_record = true,
                                                          .failure = folder.failure},
                               (struct path){""}, error);
    FOR_EACH (entry, folder.entries) {
        if (!ok || !ends_with(entry->name, ending))
            continue;
        struct path record =
            fatinspect_path("%s/%s%s", path.s, entry->name, of_conda ? "" : "/RECORD");
        ok = add_package(
            index, (struct installed_package){record.s, base, .is_conda_record = of_conda},
            fatinspect_path("%.*s", (int)(strlen(entry->name) - strlen(ending)), entry->name),
            error);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

bool fatinspect_index_add_folder(struct package_index *index, const char *path,
                                 fatinspect_error **error)
{
    struct path real = fatinspect_root_resolve(index->root, path);
    path = equal(real.s, "/") ? "" : real.s;
    if (fatinspect_map_find(&index->folders, path))
        return true;
    /* A conda package that is unpacked and not installed has its name from its folder. */
    struct path own = fatinspect_path("%s/info/paths.json", path);
    return fatinspect_map_set(&index->folders, path, index, error) &&
           add_records(index, path, false, error) && add_records(index, path, true, error) &&
           (!index->wants_all || !fatinspect_root_has(index->root, path, "info/paths.json") ||
            add_package(index, (struct installed_package){own.s, path, .is_conda_record = true},
                        fatinspect_path("%s", base_name(path)), error));
}

const struct indexed_file *fatinspect_index_add_file(struct package_index *index, const char *path,
                                                     const struct stat *status,
                                                     fatinspect_error **error)
{
    /* A folder is marked as soon as all that lie above it, up to a conda environment, are added. */
    struct path folder = fatinspect_path("%s", path);
    do {
        folder = fatinspect_path_folder(folder.s);
        if (fatinspect_map_find(&index->folders, folder.s) == &index->folders)
            break;
        if (!fatinspect_index_add_folder(index, folder.s, error) ||
            !fatinspect_map_set(&index->folders, folder.s, &index->folders, error))
            return NULL;
    } while (*folder.s &&
             (index->wants_all || !fatinspect_root_has(index->root, folder.s, "conda-meta")));
    struct indexed_file *file = fatinspect_arena_alloc(&index->arena, 1, sizeof *file, error);
    void **slot = fatinspect_map_slot(&index->files, fatinspect_inode_key(status).s, error);
    if (!file || !slot ||
        !(file->name = fatinspect_arena_copy(&index->arena, base_name(path), error)) ||
        !fatinspect_map_set(&index->names, file->name, file, error))
        return NULL;
    return *slot = *slot ? *slot : file;
}

struct reading {
    const struct package_index *index;
    struct installed_package *package;
    int64_t size; /* that the line in hand gives */
    fatinspect_error **error;
};

/* A link that the record lists can have another name than the file of the index. */
static void note_line(const char *name, void *data)
{
    const struct reading *reading = data;
    const struct package_index *index = reading->index;
    struct stat status;
    if (!fatinspect_may_be_binary(name) && !fatinspect_map_find(&index->names, base_name(name)))
        return;
    struct path path = fatinspect_path("%s/%s", *name == '/' ? "" : reading->package->base, name);
    struct claim claim = {
        .file = fatinspect_root_stat(index->root, path.s, &status)
                    ? fatinspect_map_find(&index->files, fatinspect_inode_key(&status).s)
                    : NULL};
    if (!claim.file || !(claim.name = allocated(strdup(name), reading->error)))
        return;
    claim.size_matches = reading->size == status.st_size;
    if (!PUSH(reading->package->claims, claim, reading->error))
        free((char *)claim.name);
}

static void *read_record(void *context, void *scratch, size_t number, fatinspect_error **error)
{
    (void)scratch;
    const struct package_index *index = context;
    struct installed_package *package = &index->packages.items[number];
    struct reading reading = {index, package, -1, &package->damage};
    struct contents contents;
    char installer[sizeof "conda"] = "";
    if (package->failure)
        return package;
    if (!fatinspect_root_read(index->root, package->record, &contents, error))
        return NULL;
    struct bytes text = {(const uint8_t *)contents.data, contents.size};
    package->failure =
        contents.failure == ENOENT || contents.failure == ENOTDIR ? 0 : contents.failure;
    if (package->is_conda_record && contents.data)
        fatinspect_conda_record_read(text, note_line, &reading, &package->damage);
    if (!package->is_conda_record) {
        for (struct record_line line = {.end = 0}; fatinspect_next_record_line(text, &line);) {
            reading.size = line.size;
            note_line(line.path.s, &reading);
        }
        fatinspect_root_peek(
            index->root,
            fatinspect_path("%s/INSTALLER", fatinspect_path_folder(package->record).s).s, installer,
            sizeof installer);
        package->is_wheel = !equal(installer, "conda");
        package->is_from_uv = starts_with(installer, "uv");
    }
    free(contents.data);
    return fatinspect_error_code(package->damage) == FATINSPECT_NO_MEMORY ? allocated(NULL, error)
                                                                          : package;
}

static int compare_packages(const void *first, const void *second)
{
    const struct installed_package *a = first;
    const struct installed_package *b = second;
    int order = ORDER(a->is_conda_record, b->is_conda_record);
    order = order ? order : strcmp(a->base, b->base);
    return order ? order : strcmp(a->record, b->record);
}

/*
 * Of two wheels with one file, the one whose size fits wrote it. Conda's record says more than the
 * RECORD that it installs. Links to a library may belong to another package, such as its -dev one.
 */
static bool takes_over(const struct installed_package *package, const struct claim *claim)
{
    const struct indexed_file *file = claim->file;
    return !file->owner || (package->is_conda_record ? !file->owner->is_wheel &&
                                                           equal(base_name(claim->name), file->name)
                                                     : claim->size_matches);
}

bool fatinspect_index_read(struct package_index *index, fatinspect_error **error)
{
    struct progress progress = PROGRESS(index->options, "reading packages", 0);
    struct pool_job job = {.count = index->packages.count,
                           .context = index,
                           .work = read_record,
                           .backlog = index->packages.count,
                           .progress = &progress};
    SORT(index->packages, compare_packages);
    if (job.count && !fatinspect_pool_run(&job, error))
        return false;
    FOR_EACH (package, index->packages)
        FOR_EACH (claim, package->claims)
            if (takes_over(package, claim))
                claim->file->owner = package;
    return true;
}

void fatinspect_index_release(struct package_index *index)
{
    FOR_EACH (package, index->packages) {
        FOR_EACH (claim, package->claims)
            free((char *)claim->name);
        free(package->claims.items);
        fatinspect_error_free(package->damage);
    }
    free(index->packages.items);
    fatinspect_map_release(&index->files);
    fatinspect_map_release(&index->names);
    fatinspect_map_release(&index->folders);
    fatinspect_arena_release(&index->arena);
}
