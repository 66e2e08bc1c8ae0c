/* Searches the folders of an installation for libraries and programs. */
#include "doctor/diagnosis.h"
#include "package/grouping.h"
#include "tree/pattern.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

enum {
    MOST_SOURCE_ENTRIES = 500000 /* PYTHONPATH may name a whole home folder */
};

struct walk {
    struct diagnosis *diagnosis;
    bool is_source_tree;
    size_t entries;
    ARRAY(const char *) folders;
    ARRAY(const char *) links; /* added last, so that a file keeps its real name */
};

/* Python cannot import from a folder with such a name, nor is another environment a package. */
static bool is_not_importable(const struct walk *walk, const char *parent, const char *name)
{
    const struct root *root = walk->diagnosis->root;
    struct path path = fatinspect_path("%s/%s", parent, name);
    if (fatinspect_root_has(root, path.s, "__init__.py") || ends_with(name, ".libs"))
        return false;
    bool is_top = parent == walk->folders.items[0];
    return *name == '.' || equal(name, "node_modules") ||
           (is_top && (strpbrk(name, ".- ") || equal(name, "build"))) ||
           is_environment(root, path.s);
}

/* Folders whose libraries no program of this installation loads. */
static bool is_passed_over(const struct walk *walk, const char *parent, const char *name)
{
    const struct diagnosis *diagnosis = walk->diagnosis;
    if (equal(name, "__pycache__") || equal(name, "stubs") || equal(name, ".cache") ||
        equal(name, ".git") || equal(name, "CMakeFiles") || equal(name, ".triton") ||
        equal(name, ".cupy") || starts_with(name, "torchinductor_"))
        return true;
    if (!*parent && (equal(name, "proc") || equal(name, "sys") || equal(name, "dev")))
        return true;
    if (walk->is_source_tree)
        return is_not_importable(walk, parent, name);
    bool is_conda_store = equal(name, "pkgs") || (equal(name, "envs") && !diagnosis->is_image);
    return is_conda_store && fatinspect_root_has(diagnosis->root, parent, "conda-meta");
}

static bool queue_folder(struct walk *walk, const char *path)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    const char *copy = fatinspect_diagnosis_copy(diagnosis, equal(path, "/") ? "" : path);
    /* A source tree is not walked whole, so a later walk may still have to. */
    return copy && (fatinspect_map_find(&diagnosis->passed, copy) ||
                    ((walk->is_source_tree || mark_passed(diagnosis, copy)) &&
                     PUSH(walk->folders, copy, diagnosis->error)));
}

static bool visit_inner_folder(struct walk *walk, const char *path)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    if (!diagnosis->has_own_python || !(is_site(path) || is_environment(diagnosis->root, path)))
        return queue_folder(walk, path);
    const char *copy = fatinspect_diagnosis_copy(diagnosis, path);
    return copy && PUSH(diagnosis->other_pythons, copy, diagnosis->error);
}

/* Some installers link whole packages into place. Other links to folders are not followed. */
static bool visit_package_link(struct walk *walk, const char *path)
{
    struct stat status;
    struct path real = fatinspect_root_resolve(walk->diagnosis->root, path);
    return !fatinspect_root_stat(walk->diagnosis->root, real.s, &status) ||
           !S_ISDIR(status.st_mode) || starts_with(path, real.s) || queue_folder(walk, real.s);
}

/* Most loose PTX is test data or a template, so it counts only once such an error was seen. */
static bool is_candidate(const struct diagnosis *diagnosis, const char *parent,
                         const struct folder_entry *entry)
{
    return fatinspect_is_library_name(entry->name) || fatinspect_is_gpu_code_name(entry->name) ||
           fatinspect_is_windows_name(entry->name) ||
           (entry->type == DT_REG && ends_with(parent, "/bin")) ||
           (ends_with(entry->name, ".ptx") && (diagnosis->told.symptoms & SYMPTOM_PTX));
}

/*
 * A program or plug-in may lie anywhere, under any name. Outside an image, and among the many files
 * of Python's packages, only likely names are tried, and the tests that packages ship are not.
 */
static bool is_other_host_code(const struct walk *walk, const char *parent,
                               const struct folder_entry *entry)
{
    const struct diagnosis *diagnosis = walk->diagnosis;
    if (entry->type != DT_REG || walk->is_source_tree)
        return false;
    struct path path = fatinspect_path("%s/%s", parent, entry->name);
    size_t package_length = fatinspect_python_package_length(path.s);
    bool is_likely = !strchr(entry->name, '.') || ends_with(entry->name, ".node");
    if (package_length ? !is_likely || strstr(path.s + package_length, "/test")
                       : !is_likely && !diagnosis->is_image)
        return false;
    const struct stored_file *stored = fatinspect_root_stored(diagnosis->root, path.s);
    return !(stored && stored->is_no_binary) && fatinspect_elf_machine(diagnosis->root, path.s);
}

static bool visit(struct walk *walk, const char *parent, const struct folder_entry *entry)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    bool may_be_binary =
        is_candidate(diagnosis, parent, entry) || is_other_host_code(walk, parent, entry);
    bool may_be_package =
        entry->type == DT_LNK &&
        (is_site(parent) || (walk->is_source_tree && parent == walk->folders.items[0]));
    if (entry->type != DT_DIR && !may_be_binary && !may_be_package)
        return true;
    struct path path = fatinspect_path("%s/%s", parent, entry->name);
    if (!*path.s)
        return fatinspect_diagnosis_unreadable(diagnosis, parent, ENAMETOOLONG);
    if (fatinspect_path_is_excluded(&diagnosis->options, path.s, 0) ||
        fatinspect_map_find(&diagnosis->passed, path.s))
        return true;
    if (entry->type == DT_DIR)
        return is_passed_over(walk, parent, entry->name) || visit_inner_folder(walk, path.s);
    if (!may_be_binary)
        return (walk->is_source_tree && is_not_importable(walk, parent, entry->name)) ||
               visit_package_link(walk, path.s);
    if (entry->type != DT_LNK)
        return fatinspect_gather_installed(diagnosis, path.s, NULL);
    const char *link = fatinspect_diagnosis_copy(diagnosis, path.s);
    return link && PUSH(walk->links, link, diagnosis->error);
}

static bool visit_folder(struct walk *walk, const char *path)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    struct folder folder;
    bool ok = fatinspect_root_list(diagnosis->root, path, &folder, diagnosis->error) &&
              (!folder.failure || fatinspect_diagnosis_unreadable(diagnosis, path, folder.failure));
    bool has_records = false;
    FOR_EACH (entry, folder.entries) {
        ok = ok && visit(walk, path, entry);
        has_records |= ends_with(entry->name, ".dist-info");
    }
    walk->entries += folder.entries.count;
    fatinspect_folder_release(&folder);
    return ok && (!has_records || PUSH(diagnosis->sites, path, diagnosis->error));
}

static bool gather(struct walk walk, const char *path)
{
    struct diagnosis *diagnosis = walk.diagnosis;
    struct path real = fatinspect_root_resolve(diagnosis->root, path);
    struct stat status;
    if (*real.s && fatinspect_root_stat(diagnosis->root, real.s, &status) &&
        !S_ISDIR(status.st_mode))
        return !fatinspect_is_library_name(base_name(path)) ||
               fatinspect_gather_installed(diagnosis, real.s, NULL);
    bool ok = !*real.s || queue_folder(&walk, real.s);
    size_t next = 0;
    while (ok && next < walk.folders.count &&
           (!walk.is_source_tree || walk.entries < MOST_SOURCE_ENTRIES))
        ok = visit_folder(&walk, walk.folders.items[next++]);
    if (ok && next < walk.folders.count)
        ok = fatinspect_diagnosis_unchecked(diagnosis, ALL_SYMPTOMS,
                                            "The deeper folders of %s, because there are too many.",
                                            real.s);
    FOR_EACH (link, walk.links)
        ok = ok && fatinspect_gather_installed(diagnosis, *link, NULL);
    free(walk.folders.items);
    free(walk.links.items);
    return ok;
}

bool fatinspect_gather_folder(struct diagnosis *diagnosis, const char *path)
{
    return gather((struct walk){diagnosis}, path);
}

bool fatinspect_gather_source_tree(struct diagnosis *diagnosis, const char *path)
{
    return gather((struct walk){diagnosis, .is_source_tree = true}, path);
}
