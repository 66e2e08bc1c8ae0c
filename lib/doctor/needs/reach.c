/*
 * Decides whether a library gets loaded although it is not in the loader's search path. Python
 * packages load each other's libraries by path, and the loader then reuses them by name.
 */
#include "doctor/explain/remedies.h"
#include "doctor/facts/loader.h"
#include "package/grouping.h"

/* Extensions are imported after their framework. */
static void link_to_frameworks(struct diagnosis *diagnosis)
{
    FOR_EACH (framework, diagnosis->packages) {
        const char *libraries = (*framework)->has_binaries ? (*framework)->known->libraries : NULL;
        for (size_t i = 0; libraries && i < diagnosis->binaries.count; i++) {
            struct binary *user = diagnosis->binaries.items[i];
            if (!user->file || !user->package || is_framework(user->package))
                continue;
            FOR_EACH (name, user->file->layout.linkage.needed) {
                const struct binary *copy = fatinspect_installed_copy(diagnosis, *name);
                if (fatinspect_starts_with_word(*name, libraries) &&
                    (!copy || copy->package == *framework)) {
                    user->package->framework = *framework;
                    user->package->links_framework = user->links_framework = true;
                }
            }
        }
    }
}

static bool belongs_to_python(const struct diagnosis *diagnosis, const struct binary *binary)
{
    return fatinspect_python_package_length(binary->path) ||
           is_python_module(base_name(binary->path)) ||
           (diagnosis->prefix && starts_with(binary->path, diagnosis->prefix));
}

static bool loads_copy(const struct package *other, const void *copy)
{
    return other == ((const struct binary *)copy)->package || other->known->finds_wheels;
}

static bool is_package(const struct package *other, const void *wanted)
{
    return other == wanted;
}

/* Where a file belongs to no package, or is NVIDIA's, we do not know what loads it. */
static bool may_load(struct diagnosis *diagnosis, const struct need *need,
                     const struct binary *copy)
{
    const struct binary *user = need->user;
    /* An image holds much that nothing loads, such as a toolkit that is on no path. */
    if (diagnosis->knows_variables &&
        !(belongs_to_python(diagnosis, copy) && belongs_to_python(diagnosis, user)))
        return false;
    if (!user->package || user->package == copy->package || is_nvidia_library(user) ||
        user->package->known->preloads)
        return true;
    return fatinspect_requires(diagnosis, user->package, loads_copy, copy);
}

/* The copy that a package's main file, or any file of a framework, has loaded before. */
static struct words key_of_load(const struct package *package, const char *name)
{
    return fatinspect_words("%p %s", is_framework(package) ? NULL : (const void *)package, name);
}

static void take_installed_copy(struct diagnosis *diagnosis, struct need *need)
{
    struct binary *copy = fatinspect_installed_copy(diagnosis, need->name);
    if (need->bundled || !copy || copy == need->provider ||
        (need->basis == BY_RUN && need->provider && need->provider->installed))
        return;
    bool is_guess = need->user && need->basis != BY_RUN;
    /* The error says that nothing has loaded it. */
    bool is_loaded = is_guess && may_load(diagnosis, need, copy) &&
                     (need->provider || !fatinspect_error_misses(&diagnosis->told, need->name));
    bool system_comes_first = need->entry || (diagnosis->is_image && !diagnosis->knows_variables);
    if (need->basis == BY_RUN || (is_loaded && need->user->installed))
        need->bundled = copy;
    if (is_loaded && !(need->provider && system_comes_first)) {
        need->provider = copy;
        need->through = "the environment";
    } else if (!need->provider) {
        need->off_path = copy;
    }
}

/* The front of a library such as cuDNN has no GPU code, but its parts have. */
static unsigned toolkit_behind(const struct binary *library, unsigned depth)
{
    unsigned toolkit = library->toolkit;
    for (const struct need *part = library->needs; part && depth && !toolkit;
         part = part->next_of_user)
        if (part->provider && part->basis != BY_LINK)
            toolkit = toolkit_behind(part->provider, depth - 1);
    return toolkit;
}

/*
 * Some libraries keep their names from one CUDA major to the next. The system's copy for another
 * major, which this GPU or driver cannot use, is as good as none.
 */
static void refuse_unfit_copy(const struct diagnosis *diagnosis, struct need *need)
{
    if (!need->provider || need->provider->installed || !need->package ||
        (need->bundled && need->bundled->installed))
        return;
    unsigned major = major_of(toolkit_behind(need->provider, 2));
    unsigned own = major_of(need->user && need->user->toolkit ? need->user->toolkit
                                                              : need->package->tag.version);
    if (!major || !own || major == own || fatinspect_cuda_major_suits(diagnosis, major))
        return;
    need->unfit_major = major;
    need->other_major = need->provider;
    need->off_path = fatinspect_installed_copy(diagnosis, need->name);
    need->provider = need->bundled = NULL;
}

static void reuse_earlier_load(struct diagnosis *diagnosis, const struct map *loaded,
                               struct need *need)
{
    const struct package *package = need->package;
    const struct need *first = fatinspect_map_find(loaded, key_of_load(NULL, need->name).s);
    if (need->basis == BY_RUN || !need->user || !package || is_framework(package))
        return;
    if (first &&
        (package->framework ||
         (!need->provider &&
          fatinspect_requires(diagnosis, package, is_package, first->package))) &&
        !is_nvidia_library(need->user)) {
        need->through = first->provider == need->provider ? need->through : "the framework";
        need->provider = need->bundled = first->provider;
        need->off_path = NULL;
        need->entry = NULL;
    } else if (first && first->provider == need->off_path) {
        need->loaded_by = first->package;
    }
    first = fatinspect_map_find(loaded, key_of_load(package, need->name).s);
    if (first && !need->provider) {
        need->provider = need->bundled = first->provider;
        need->through = "another file of its package";
        need->off_path = NULL;
    }
}

/* What a framework's libraries need is loaded with them. */
static bool note_loads(struct diagnosis *diagnosis, struct map *loaded, struct need *need,
                       const struct package *package)
{
    void **slot = fatinspect_map_slot(loaded, key_of_load(package, need->name).s, diagnosis->error);
    if (!slot || *slot)
        return slot != NULL;
    struct need *load = *slot = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof *load);
    if (!load)
        return false;
    *load = (struct need){.package = package, .provider = need->provider};
    for (struct need *next = need->provider->needs; next; next = next->next_of_user)
        if (next->provider && next->is_linked && !note_loads(diagnosis, loaded, next, package))
            return false;
    return true;
}

/* A library from outside the installation is in use only if something in use needs it. */
static void drop_orphans(struct diagnosis *diagnosis)
{
    FOR_EACH (binary, diagnosis->binaries)
        if (!(*binary)->installed && (*binary)->users && !(*binary)->is_loaded)
            (*binary)->in_use = false;
    for (bool more = true; more;) {
        more = false;
        FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY)
            if ((!need->user || need->user->in_use) && need->provider &&
                !need->provider->installed && !need->provider->in_use)
                more = need->provider->in_use = true;
    }
}

/* The file that most others of a package link is the likeliest to open libraries for them. */
static struct binary *core_of(const struct diagnosis *diagnosis, const struct package *package)
{
    struct binary *core = NULL;
    size_t most = 0;
    FOR_EACH (binary, diagnosis->binaries) {
        size_t count = 0;
        for (const struct user_list *link = (*binary)->users; link; link = link->next)
            count++;
        if ((*binary)->package == package && count > most && (*binary)->file) {
            core = *binary;
            most = count;
        }
    }
    return core;
}

/* Without the wheel, it gets the system's copy, which must be in the same range. */
static bool add_systems_copy(struct diagnosis *diagnosis, struct loader *loader,
                             const struct need *record, const struct known_library *library)
{
    const char *least = strstr(record->wanted->range, ">=");
    least = least ? least : strstr(record->wanted->range, "==");
    struct need need = {NEEDS_LIBRARY, BY_RECORD, true, .package = record->package,
                        .wanted = record->wanted};
    need.name = DIAGNOSIS_TEXT(diagnosis, "%s.so.%u", main_file_of(library).s,
                               least ? release_of(least + strlen(">=")) / 1000 : 0);
    if (!need.name)
        return false;
    struct hit hit = fatinspect_loader_find(loader, NULL, need.name);
    need.through = hit.through;
    return fatinspect_gather_binary(diagnosis, hit.path.s, &need.provider) &&
           (!need.provider || fatinspect_add_need(diagnosis, need));
}

/* A package that names a wheel in its record may open it by name. Compilers serve other wheels. */
static bool add_by_record(struct diagnosis *diagnosis, struct loader *loader,
                          const struct need *record)
{
    const struct known_library *library = fatinspect_library_of_wheel(record->name);
    if (!library || library->output || library->is_optional)
        return true;
    if (!record->from)
        return !library->is_checked || add_systems_copy(diagnosis, loader, record, library);
    struct need need = {NEEDS_LIBRARY, BY_RECORD, true, core_of(diagnosis, record->package)};
    struct path start = fatinspect_path("%s.so", main_file_of(library).s);
    FOR_EACH (binary, diagnosis->binaries)
        if ((*binary)->package == record->from && (*binary)->file &&
            starts_with(base_name((*binary)->path), start.s))
            need.name = (*binary)->file->layout.linkage.soname;
    return !need.user || !need.name ||
           *fatinspect_loader_find(loader, need.user, need.name).path.s ||
           fatinspect_add_need(diagnosis, need);
}

static bool add_all_by_record(struct diagnosis *diagnosis)
{
    struct loader loader;
    bool ok = fatinspect_loader_begin(&loader, diagnosis);
    FOR_EACH_NEED (record, diagnosis, NEEDS_RELEASE)
        if (ok && (record->package->nearness > FAR || !record->from) && diagnosis->told.text &&
            !diagnosis->request.pid && !record->package->has_loaded)
            ok = add_by_record(diagnosis, &loader, record);
    fatinspect_loader_end(&loader);
    return ok;
}

static bool link_missing(struct diagnosis *diagnosis)
{
    struct map lasts = {0};
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY) {
        void **slot =
            need->provider
                ? NULL
                : fatinspect_map_slot(&lasts, fatinspect_words("%p", (const void *)need->package).s,
                                      diagnosis->error);
        if (!slot)
            continue;
        struct need *last = *slot ? *slot : need;
        need->next_missing = *slot ? last->next_missing : need;
        last->next_missing = *slot = need;
    }
    fatinspect_map_release(&lasts);
    return !*diagnosis->error;
}

bool fatinspect_find_what_loads(struct diagnosis *diagnosis)
{
    struct map loaded = {0};
    bool ok = add_all_by_record(diagnosis);
    link_to_frameworks(diagnosis);
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY) {
        need->package = need->user ? need->user->package : need->package;
        take_installed_copy(diagnosis, need);
        refuse_unfit_copy(diagnosis, need);
    }
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY)
        if (ok && need->package && need->provider && need->is_linked && need->user &&
            need->user->in_use)
            ok = note_loads(diagnosis, &loaded, need, need->package);
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY) {
        reuse_earlier_load(diagnosis, &loaded, need);
        if (need->provider && need->bundled && need->provider != need->bundled)
            need->provider->intrusion =
                (struct intrusion){need->through, need->entry, need->bundled};
    }
    fatinspect_map_release(&loaded);
    drop_orphans(diagnosis);
    return ok && link_missing(diagnosis);
}
