/*
 * Keeps the list of the libraries and programs in an installation. A file is listed once, even if
 * several links point to it.
 */
#include "core/image/cubin_elf.h"
#include "core/index/sniff.h"
#include "doctor/diagnosis.h"
#include "package/scan.h"
#include "tree/expected.h"
#include "tree/pattern.h"

#include <elf.h>
#include <stdlib.h>

enum {
    START_SIZE = 4096
};

unsigned fatinspect_elf_machine(const struct root *root, const char *path)
{
    uint8_t raw[sizeof(Elf64_Ehdr)];
    struct bytes start = {raw, fatinspect_root_peek(root, path, raw, sizeof raw)};
    unsigned type = u16_at(start, offsetof(Elf64_Ehdr, e_type));
    unsigned machine = u16_at(start, offsetof(Elf64_Ehdr, e_machine));
    bool is_host_code = HAS_LITERAL(start, 0, ELFMAG) && u8_at(start, EI_CLASS) == ELFCLASS64 &&
                        (type == ET_DYN || type == ET_EXEC) && machine != EM_CUDA &&
                        !is_appimage(start);
    return is_host_code ? machine : 0;
}

struct binary *fatinspect_binary_of(const struct diagnosis *diagnosis, const struct stat *status)
{
    return fatinspect_map_find(&diagnosis->by_inode, fatinspect_inode_key(status).s);
}

struct binary *fatinspect_binary_at(const struct diagnosis *diagnosis, const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? fatinspect_binary_of(diagnosis, &status) : NULL;
}

static bool is_its_conda_package(const struct binary *binary)
{
    const struct known_library *library = fatinspect_library_named(base_name(binary->path));
    return library && library->conda && equal(library->conda, binary->package->name);
}

struct release fatinspect_release_of(const struct diagnosis *diagnosis, const struct binary *binary)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, binary->path);
    const struct package *package = binary->package;
    const char *sources[] = {version_in_name(base_name(*real.s ? real.s : binary->path)),
                             package && (is_nvidias_wheel(package) || is_its_conda_package(binary))
                                 ? package->version
                                 : ""};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct release release = {0};
        const char *end = sources[i];
        struct text text = text_in(release.text.s, sizeof release.text.s);
        if (fatinspect_read_dotted(&end, release.parts, 3) < 3)
            continue;
        fatinspect_text_add(&text, " %.*s", (int)(end - sources[i]), sources[i]);
        return release;
    }
    return (struct release){0};
}

/* By its first bytes, since a name such as "x.cubin" does not make a file that the driver loads. */
static bool is_dll_or_gpu_code(const char *name, struct bytes start)
{
    if (fatinspect_is_windows_name(name))
        return HAS_LITERAL(start, 0, "MZ");
    if (ends_with(name, ".ptx"))
        return strstr((const char *)start.data, ".version") != NULL;
    return fatinspect_is_gpu_code_name(name) &&
           (fatinspect_is_cubin(start) || HAS_LITERAL(start, 0, FATBIN_START));
}

/* An empty or overwritten library is an error where it may be CUDA's, or the error names it. */
static bool check_other_file(struct diagnosis *diagnosis, const char *path, struct bytes start)
{
    const char *name = base_name(path);
    fatinspect_error *cause = NULL;
    if (HAS_LITERAL(start, 0, ELFMAG) || ends_with(name, ".exe") ||
        fatinspect_sniff(start) == CONTENT_FOREIGN || fatinspect_sniff(start) == CONTENT_BITCODE ||
        fatinspect_map_find(&diagnosis->passed, path) ||
        fatinspect_check_unknown_bytes(fatinspect_expected_by_name(name), start, &cause))
        return true;
    struct path shown = fatinspect_root_shown(diagnosis->root, path);
    bool matters = fatinspect_cuda_library(name) || strcasestr(name, "cuda") ||
                   error_mentions(diagnosis, name) || !is_content_error(cause);
    bool ok = mark_passed(diagnosis, path);
    if (ok && matters)
        return fatinspect_diagnosis_failure(diagnosis, shown.s, NULL,
                                            fatinspect_error_wrap(cause, NO_OFFSET, "%s", shown.s));
    if (ok && !diagnosis->odd_files++)
        ok = (diagnosis->first_odd_file = DIAGNOSIS_TEXT(diagnosis, "%s: %s", shown.s,
                                                         fatinspect_error_message(cause))) != NULL;
    fatinspect_error_free(cause);
    return ok;
}

static bool find_or_add_binary(struct diagnosis *diagnosis, const char *path, const char *source,
                               struct binary **binary)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, path);
    struct path outer = fatinspect_root_shown(diagnosis->root, real.s);
    struct binary found = {0};
    source = source ? source : *real.s ? outer.s : "";
    struct binary_place place = place_of(diagnosis, source);
    if (!fatinspect_root_stat(place.root, place.path, &found.status) ||
        !S_ISREG(found.status.st_mode) ||
        (*binary = fatinspect_binary_of(diagnosis, &found.status)))
        return true;
    uint8_t raw[START_SIZE + 1];
    struct bytes start;
    /* One that we cannot read is kept, so that the scan says so. */
    if (!fatinspect_elf_machine(place.root, place.path) &&
        fatinspect_root_start(place.root, place.path, raw, sizeof raw, &start) &&
        !is_dll_or_gpu_code(path, start))
        return check_other_file(diagnosis, path, start);
    found.path = fatinspect_diagnosis_copy(diagnosis, path);
    found.shown = fatinspect_diagnosis_shown(diagnosis, path);
    found.source = fatinspect_diagnosis_copy(diagnosis, source);
    *binary = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof found);
    if (!found.path || !found.shown || !found.source || !*binary)
        return false;
    **binary = found;
    return fatinspect_map_set(&diagnosis->by_inode, fatinspect_inode_key(&found.status).s, *binary,
                              diagnosis->error) &&
           PUSH(diagnosis->binaries, *binary, diagnosis->error);
}

static bool gather(struct diagnosis *diagnosis, const char *path, const char *source,
                   struct binary **binary)
{
    *binary = NULL;
    if (*path && !find_or_add_binary(diagnosis, path, source, binary))
        return false;
    if (*binary)
        (*binary)->is_included |= fatinspect_inclusion_try(&diagnosis->inclusion, path);
    return true;
}

bool fatinspect_gather_binary(struct diagnosis *diagnosis, const char *path, struct binary **binary)
{
    return gather(diagnosis, path, NULL, binary);
}

bool fatinspect_gather_installed(struct diagnosis *diagnosis, const char *path, const char *source)
{
    struct binary *binary;
    if (!gather(diagnosis, path, source, &binary))
        return false;
    if (binary) {
        binary->installed = binary->in_use = true;
        binary->deleted |= source != NULL;
    }
    return true;
}

static bool is_wanted(const struct diagnosis *diagnosis, const struct binary *binary)
{
    /* The driver serves the GPUs that it knows, by rules of its own. */
    return binary->is_included && !fatinspect_is_driver_library(base_name(binary->path)) &&
           !fatinspect_path_is_excluded(&diagnosis->options, binary->path, 0);
}

bool fatinspect_open_binaries(struct diagnosis *diagnosis)
{
    ARRAY(const char *) paths = {0};
    bool ok = true;
    FOR_EACH (binary, diagnosis->binaries) {
        if ((*binary)->scanned || !(*binary)->in_use || !is_wanted(diagnosis, *binary))
            continue;
        (*binary)->scanned = true;
        ok = ok && PUSH(paths, (*binary)->source, diagnosis->error);
    }
    size_t next = diagnosis->scan->found.files.count;
    ok = ok && (diagnosis->container ? fatinspect_scan_add_contained : fatinspect_scan_add_paths)(
                   diagnosis->scan, paths.items, paths.count, diagnosis->error);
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

bool fatinspect_find_toolkits(struct diagnosis *diagnosis)
{
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        fatinspect_error *cause = NULL;
        if (binary->file && binary->file->error)
            cause = fatinspect_error_copy(binary->file->error);
        else if (has_gpu_code(binary))
            fatinspect_file_toolkit(binary->file, &binary->toolkit, &cause);
        if (cause)
            binary->file = NULL;
        if (!binary->in_use)
            fatinspect_error_free(cause);
        else if (cause && !fatinspect_diagnosis_failure(diagnosis, binary->shown, binary, cause))
            return false;
    }
    return true;
}

static void give_files_to_packages(struct diagnosis *diagnosis)
{
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        struct package *package = binary->package;
        if (package && (binary->file ? binary->file->fatbins.count > 0 : binary->scanned))
            package->row_has_code = true;
        if (!package || !has_gpu_code(binary))
            continue;
        binary->next_of_package = package->files;
        package->files = binary;
        if (has_own_code(binary) && !is_nvidia_library(binary) &&
            (!package->main || binary->file->list.expanded > package->main->file->list.expanded))
            package->main = binary;
    }
    FOR_EACH (package, diagnosis->packages)
        FOR_EACH_OF_PRODUCT (other, *package)
            (*package)->row_has_code |= other->row_has_code;
}

bool fatinspect_bundle_by_owner(struct diagnosis *diagnosis)
{
    give_files_to_packages(diagnosis);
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
