/* The libraries and programs of an installation, each once however it is linked. */
#include "doctor/diagnosis.h"
#include "image/cubin_elf.h"
#include "scan/pattern.h"
#include "scan/scan.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

struct walk {
    struct diagnosis *diagnosis;
    ARRAY(const char *) folders;
    ARRAY(const char *) links; /* they wait, so that a file goes by its own name */
};

unsigned fatinspect_elf_machine(const char *root, const char *path)
{
    uint8_t raw[offsetof(Elf64_Ehdr, e_version)];
    struct bytes start = {raw, fatinspect_root_peek(root, path, raw, sizeof raw)};
    unsigned type = u16_at(start, offsetof(Elf64_Ehdr, e_type));
    unsigned machine = u16_at(start, offsetof(Elf64_Ehdr, e_machine));
    bool is_host_code = HAS_LITERAL(start, 0, ELFMAG) && u8_at(start, EI_CLASS) == ELFCLASS64 &&
                        (type == ET_DYN || type == ET_EXEC) && machine != EM_CUDA;
    return is_host_code ? machine : 0;
}

static int compare_inodes(const void *first, const void *second)
{
    const struct stat *a = &((const struct binary *)first)->status;
    const struct stat *b = &((const struct binary *)second)->status;
    return a->st_dev != b->st_dev ? ORDER(a->st_dev, b->st_dev) : ORDER(a->st_ino, b->st_ino);
}

struct binary *fatinspect_binary_of(const struct diagnosis *diagnosis, const struct stat *status)
{
    struct binary **found =
        tfind(&(struct binary){.status = *status}, &diagnosis->by_inode, compare_inodes);
    return found ? *found : NULL;
}

/* By its first bytes, since a name such as "x.cubin" does not make a file that the driver loads. */
static bool is_loose_gpu_code(const char *path)
{
    uint8_t raw[CUBIN_START_SIZE];
    struct bytes start = {raw, fatinspect_root_peek("", path, raw, sizeof raw)};
    return fatinspect_is_cubin(start) || HAS_LITERAL(start, 0, CONTAINER_MAGIC);
}

bool fatinspect_gather_binary(struct diagnosis *diagnosis, const char *path, const char *source,
                              struct binary **binary)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, path);
    struct path outer = fatinspect_path("%s%s", diagnosis->root, real.s);
    struct binary found = {0};
    source = source ? source : *real.s ? outer.s : "";
    *binary = NULL;
    if (stat(source, &found.status) != 0 || !S_ISREG(found.status.st_mode) ||
        (*binary = fatinspect_binary_of(diagnosis, &found.status)))
        return true;
    /* One that we may not read is kept, so that the scan says so. */
    if (!fatinspect_elf_machine("", source) &&
        !(fatinspect_is_gpu_code_name(path) && is_loose_gpu_code(source)) &&
        access(source, R_OK) == 0)
        return true;
    found.path = fatinspect_diagnosis_copy(diagnosis, path);
    found.shown =
        fatinspect_arena_printf(&diagnosis->arena, diagnosis->error, "%s%s", diagnosis->root, path);
    found.source = fatinspect_diagnosis_copy(diagnosis, source);
    *binary = fatinspect_arena_alloc(&diagnosis->arena, 1, sizeof found, diagnosis->error);
    if (!found.path || !found.shown || !found.source || !*binary)
        return false;
    **binary = found;
    return allocated(tsearch(*binary, &diagnosis->by_inode, compare_inodes), diagnosis->error) &&
           PUSH(diagnosis->binaries, *binary, diagnosis->error);
}

static bool add_installed(struct diagnosis *diagnosis, const char *path)
{
    struct binary *binary;
    if (!fatinspect_gather_binary(diagnosis, path, NULL, &binary))
        return false;
    if (binary)
        binary->installed = binary->in_use = true;
    return true;
}

/* Folders whose libraries no program of this installation loads. */
static bool is_passed_over(const struct diagnosis *diagnosis, const char *parent, const char *name)
{
    if (equal(name, "__pycache__") || equal(name, "stubs") || equal(name, ".cache") ||
        equal(name, ".git") || equal(name, "CMakeFiles"))
        return true;
    if (equal(name, "proc") || equal(name, "sys") || equal(name, "dev"))
        return !*parent;
    bool is_conda_store = equal(name, "pkgs") || (equal(name, "envs") && !diagnosis->is_image);
    return is_conda_store && fatinspect_root_has(diagnosis->root, parent, "conda-meta");
}

static bool queue_folder(struct walk *walk, const char *path, bool unless_covered)
{
    if (unless_covered)
        FOR_EACH (folder, walk->folders)
            if (starts_with(path, *folder) && strchr("/", path[strlen(*folder)]))
                return true;
    const char *copy = fatinspect_diagnosis_copy(walk->diagnosis, equal(path, "/") ? "" : path);
    return copy && PUSH(walk->folders, copy, walk->diagnosis->error);
}

/* Some installers link whole packages into place. Other links to folders are not followed. */
static bool visit_package_link(struct walk *walk, const char *path)
{
    struct stat status;
    struct path real = fatinspect_root_resolve(walk->diagnosis->root, path);
    return !fatinspect_root_stat(walk->diagnosis->root, real.s, &status) ||
           !S_ISDIR(status.st_mode) || starts_with(path, real.s) ||
           queue_folder(walk, real.s, true);
}

static bool visit(struct walk *walk, const char *parent, const struct folder_entry *entry)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    bool is_candidate = fatinspect_is_library_name(entry->name) ||
                        fatinspect_is_gpu_code_name(entry->name) ||
                        (entry->type == DT_REG && ends_with(parent, "/bin"));
    bool may_be_package = entry->type == DT_LNK && is_site(parent);
    if (entry->type != DT_DIR && !is_candidate && !may_be_package)
        return true;
    struct path path = fatinspect_path("%s/%s", parent, entry->name);
    if (!*path.s)
        return fatinspect_diagnosis_unreadable(diagnosis, parent, ENAMETOOLONG);
    if (fatinspect_path_is_excluded(&diagnosis->options, path.s, 0))
        return true;
    if (entry->type == DT_DIR)
        return is_passed_over(diagnosis, parent, entry->name) || queue_folder(walk, path.s, false);
    if (!is_candidate)
        return visit_package_link(walk, path.s);
    if (entry->type != DT_LNK)
        return add_installed(diagnosis, path.s);
    const char *link = fatinspect_diagnosis_copy(diagnosis, path.s);
    return link && PUSH(walk->links, link, diagnosis->error);
}

static bool is_editable_install(const char *name)
{
    return ends_with(name, ".egg-link") ||
           (starts_with(name, "__editable__") && ends_with(name, ".pth"));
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
        if (ok && is_editable_install(entry->name))
            ok = fatinspect_diagnosis_unchecked(
                diagnosis, "The source tree behind %s: name it, or use --pid.", entry->name);
    }
    fatinspect_folder_release(&folder);
    return ok && (!has_records || PUSH(diagnosis->sites, path, diagnosis->error));
}

bool fatinspect_gather_folder(struct diagnosis *diagnosis, const char *path)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, path);
    struct walk walk = {diagnosis};
    bool ok = !*real.s || queue_folder(&walk, real.s, false);
    for (size_t i = 0; ok && i < walk.folders.count; i++)
        ok = visit_folder(&walk, walk.folders.items[i]);
    FOR_EACH (link, walk.links)
        ok = ok && add_installed(diagnosis, *link);
    free(walk.folders.items);
    free(walk.links.items);
    return ok;
}

static bool is_wanted(const struct diagnosis *diagnosis, const struct binary *binary)
{
    const char *const *include = diagnosis->options.include;
    /* The driver serves the GPUs that it knows, by rules of its own. */
    return !fatinspect_is_driver_library(base_name(binary->path)) &&
           !fatinspect_path_is_excluded(&diagnosis->options, binary->path, 0) &&
           (!include || !*include ||
            fatinspect_path_is_included(&diagnosis->options, binary->path));
}

bool fatinspect_open_binaries(struct diagnosis *diagnosis)
{
    ARRAY(const char *) paths = {0};
    bool ok = true;
    FOR_EACH (binary, diagnosis->binaries) {
        if ((*binary)->scanned || !(*binary)->in_use)
            continue;
        (*binary)->scanned = true;
        if (is_wanted(diagnosis, *binary))
            ok = ok && PUSH(paths, (*binary)->source, diagnosis->error);
    }
    size_t next = diagnosis->scan->found.files.count;
    ok = ok &&
         fatinspect_scan_add_paths(diagnosis->scan, paths.items, paths.count, diagnosis->error);
    free(paths.items);
    /* The scan keeps the order of the paths. */
    FOR_EACH (binary, diagnosis->binaries) {
        const fatinspect_file *file = fatinspect_scan_file(diagnosis->scan, next);
        if (file && equal(file->path, (*binary)->source)) {
            (*binary)->file = file;
            next++;
        }
    }
    return ok;
}

bool fatinspect_bundle_by_owner(struct diagnosis *diagnosis)
{
    struct bundle_set *bundles = &diagnosis->scan->bundles;
    fatinspect_bundle_set_release(bundles);
    FOR_EACH (file, diagnosis->scan->found.files)
        (*file)->bundle = NULL;
    FOR_EACH (item, diagnosis->binaries) {
        const struct binary *binary = *item;
        if (!has_gpu_code(binary))
            continue;
        const char *owner = binary->package ? binary->package->label : NULL;
        struct path key;
        struct text text = text_in(key.s, sizeof key.s);
        size_t length = fatinspect_python_package_length(binary->path);
        if (owner)
            fatinspect_text_add(&text, "%p", (void *)binary->package);
        else if (length)
            fatinspect_text_add(&text, "%.*s", (int)length, binary->path);
        else
            fatinspect_path_without_variant(fatinspect_path_folder(binary->path).s, &text);
        if (!fatinspect_bundle_add(bundles, key.s, owner, (fatinspect_file *)binary->file,
                                   diagnosis->error))
            return false;
    }
    return true;
}
