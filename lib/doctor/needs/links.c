/*
 * Lists the libraries that are needed, and finds each one. A library is needed if a file links or
 * opens it, if the error names it, or if a traced run asked for it.
 */
#include "doctor/facts/loader.h"
#include "doctor/needs/need.h"

struct resolver {
    struct diagnosis *diagnosis;
    struct loader loader;
    struct map shared_names; /* those that more than one installed binary answers to */
    struct map other_majors; /* by missing name: what note_other_major() found */
};

static bool add_name(struct resolver *resolver, struct binary *binary, const char *name)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    const struct binary *first =
        fatinspect_diagnosis_keep_first(diagnosis, &diagnosis->by_name, name, binary);
    return first && (first == binary ||
                     fatinspect_map_set(&resolver->shared_names, name, binary, diagnosis->error));
}

static bool index_names(struct resolver *resolver)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        const char *name = base_name(binary->path);
        const char *soname = starts_with(name, "libcuda.so") ? DRIVER_NAME
                             : binary->file                  ? binary->file->layout.linkage.soname
                                                             : NULL;
        if (binary->installed &&
            !(add_name(resolver, binary, name) && (!soname || add_name(resolver, binary, soname))))
            return false;
        const struct binary *first =
            soname ? fatinspect_map_find(&diagnosis->loaded, soname) : NULL;
        if (binary->is_loaded && (!first || binary->load_order < first->load_order) &&
            !fatinspect_map_set(&diagnosis->loaded, soname ? soname : name, binary,
                                diagnosis->error))
            return false;
    }
    return true;
}

struct binary *fatinspect_installed_copy(const struct diagnosis *diagnosis, const char *name)
{
    return fatinspect_map_find(&diagnosis->by_name, name);
}

static bool add_user(struct diagnosis *diagnosis, struct binary *library, struct binary *user)
{
    struct user_list *item = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof *item);
    if (!item)
        return false;
    *item = (struct user_list){user, library->users};
    library->users = item;
    return true;
}

/* An RPATH serves all that is loaded below it, so we must know who loads what. */
static bool link_to_users(struct resolver *resolver, struct binary *user)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    FOR_EACH (name, user->file->layout.linkage.needed) {
        struct binary *library = fatinspect_installed_copy(diagnosis, base_name(*name));
        if (fatinspect_map_find(&resolver->shared_names, base_name(*name))) {
            struct hit own = fatinspect_loader_find_own(&resolver->loader, user, *name);
            if (*own.path.s && !fatinspect_gather_binary(diagnosis, own.path.s, &library))
                return false;
        }
        if (library && !add_user(diagnosis, library, user))
            return false;
    }
    return true;
}

/* Some programs ask for a name without a version, which only a package for developers has. */
static struct binary *any_version(const struct diagnosis *diagnosis, const char *name)
{
    FOR_EACH (binary, diagnosis->binaries)
        if (starts_with(base_name((*binary)->path), name) && (*binary)->installed)
            return *binary;
    return NULL;
}

/* Looks for the same library under the version numbers around that in `name`. */
static bool seek_other_major(struct resolver *resolver, const char *name, struct binary **found)
{
    static const int steps[] = {1, -1, 2, -2, 3, -3, 0};
    static const char *const minors[] = {"", ".0", ".1", ".2"};
    const struct known_library *library = fatinspect_library_named(name);
    const char *version = strstr(name, ".so.");
    long major = soname_major(name) % 1000;
    /* Parts have other names in each major, so we look for the main file. */
    bool has_parts = library && library->opens_parts;
    struct path stem = has_parts
                           ? fatinspect_path("%s", main_file_of(library).s)
                           : fatinspect_path("%.*s", version ? (int)(version - name) : 0, name);
    *found = version ? NULL : any_version(resolver->diagnosis, name);
    if (starts_with(DRIVER_NAME, name) && resolver->diagnosis->driver_path)
        return fatinspect_gather_binary(resolver->diagnosis, resolver->diagnosis->driver_path,
                                        found);
    for (size_t i = 0; version && !*found && i < COUNT_OF(steps) * COUNT_OF(minors); i++) {
        int step = steps[i / COUNT_OF(minors)];
        struct path other =
            fatinspect_path("%s.so.%ld%s", stem.s, major + step, minors[i % COUNT_OF(minors)]);
        if (!step && (major > 10 || has_parts))
            break; /* only until CUDA 10 did each minor have libraries of its own */
        if ((*found = fatinspect_installed_copy(resolver->diagnosis, other.s)))
            break;
        struct hit hit = fatinspect_loader_find(&resolver->loader, NULL, other.s);
        if (!fatinspect_gather_binary(resolver->diagnosis, hit.path.s, found))
            return false;
    }
    return true;
}

static bool note_other_major(struct resolver *resolver, struct need *need)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    void **slot = fatinspect_map_slot(&resolver->other_majors, need->name, diagnosis->error);
    struct binary *found;
    if (slot && !*slot) {
        if (!seek_other_major(resolver, need->name, &found))
            return false;
        *slot = found ? (void *)found : resolver; /* the latter stands for none */
    }
    need->other_major = slot && *slot != resolver ? *slot : NULL;
    return slot != NULL;
}

/* What a process or a run shows outranks the loader's rules: a library that is loaded is reused. */
static void prefer_what_was_seen(const struct diagnosis *diagnosis, struct need *need)
{
    struct binary *loaded = fatinspect_map_find(&diagnosis->loaded, need->name);
    bool was_missed = fatinspect_map_find(&diagnosis->missed, need->name) != NULL;
    if (!need->user || !need->user->is_loaded || (!loaded && !was_missed))
        return;
    if (need->provider != loaded) {
        need->provider = loaded;
        need->through = "an earlier load";
        need->entry = NULL;
    }
    if (need->basis > BY_NAME || loaded)
        need->basis = BY_RUN;
}

/* Sets the copy that the loader finds. reach.c decides later whether Python loads another first. */
static bool resolve(struct resolver *resolver, struct need need)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    struct hit hit = fatinspect_loader_find(&resolver->loader, need.user, need.name);
    struct hit own = fatinspect_loader_find_own(&resolver->loader, need.user, need.name);
    need.name = base_name(need.name);
    need.through = hit.through;
    if (!fatinspect_gather_binary(diagnosis, hit.path.s, &need.provider) ||
        !fatinspect_gather_binary(diagnosis, own.path.s, &need.bundled) ||
        (*hit.entry.s && !(need.entry = fatinspect_diagnosis_copy(diagnosis, hit.entry.s))))
        return false;
    prefer_what_was_seen(diagnosis, &need);
    if (diagnosis->request.pid && need.basis != BY_RUN)
        return true;
    if (need.provider)
        need.provider->in_use = true;
    bool ok = !need.provider ? note_other_major(resolver, &need)
                             : need.provider->installed || !need.user ||
                                   add_user(diagnosis, need.provider, need.user);
    return ok && fatinspect_add_need(diagnosis, need);
}

/*
 * The small files of a library such as cuDNN open its other parts by name. The first part that the
 * library itself names is the one that all others need, and wheels have shipped without it.
 */
static bool resolve_parts(struct resolver *resolver, struct binary *user)
{
    enum {
        LARGEST_OPENER = 16 << 20,
        MOST_PARTS = 64
    };
    struct diagnosis *diagnosis = resolver->diagnosis;
    const char *soname = user->file->layout.linkage.soname;
    const struct known_library *library = soname ? fatinspect_library_named(soname) : NULL;
    if (!library || !library->opens_parts || !soname_major(soname) ||
        user->status.st_size > LARGEST_OPENER)
        return true;
    struct words start = fatinspect_words("%s_", main_file_of(library).s);
    bool is_vital = !starts_with(soname, start.s);
    struct binary_place place = place_of(diagnosis, user->source);
    struct opened_file opened;
    struct label rest;
    uint64_t offset = 0;
    bool ok = true;
    bool is_open = fatinspect_root_open(place.root, place.path, &opened, NULL);
    for (size_t i = 0; ok && is_open && i < MOST_PARTS &&
                       fatinspect_next_text_after(&opened.source, start.s, &offset, &rest);
         i++) {
        const char *ending = strchr(rest.s, '.');
        if (!ending || !starts_with(ending, ".so"))
            continue;
        const char *name = DIAGNOSIS_TEXT(diagnosis, "%s%.*s.so.%u", start.s,
                                          (int)(ending - rest.s), rest.s, soname_major(soname));
        if (name && (equal(name, soname) || fatinspect_library_named(name) != library))
            continue;
        ok = name && resolve(resolver,
                             (struct need){NEEDS_LIBRARY, BY_NAME, !is_vital, user, .name = name});
        is_vital = false;
    }
    fatinspect_opened_file_close(&opened);
    return ok;
}

static bool set_driver(struct diagnosis *diagnosis, const char *path, const char *through,
                       const char *entry)
{
    diagnosis->driver_entry = *entry ? fatinspect_diagnosis_copy(diagnosis, entry) : NULL;
    diagnosis->driver_through = through;
    return !*path || (diagnosis->driver_path = fatinspect_diagnosis_copy(diagnosis, path));
}

static bool find_driver(struct resolver *resolver)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    const struct binary *mapped = fatinspect_map_find(&diagnosis->loaded, DRIVER_NAME);
    /* Some programs ask for libcuda.so, which is also the stub's name. */
    struct hit hit = fatinspect_loader_find(
        &resolver->loader, NULL, mapped && diagnosis->run ? base_name(mapped->path) : DRIVER_NAME);
    struct stat status;
    if (mapped && !(fatinspect_root_stat(diagnosis->root, hit.path.s, &status) &&
                    fatinspect_binary_of(diagnosis, &status) == mapped))
        return set_driver(diagnosis, mapped->path, "an earlier load", "");
    /* Apptainer adds the host's driver to LD_LIBRARY_PATH, which comes before the cache. */
    if (is_sif(diagnosis) && hit.is_systems)
        return true;
    return set_driver(diagnosis, hit.path.s, hit.through, hit.entry.s);
}

/* A path to the stubs that was left in a binary wins over the real driver. */
static bool check_own_driver(struct resolver *resolver, struct binary *user)
{
    struct hit hit = fatinspect_loader_find(&resolver->loader, user, DRIVER_NAME);
    return resolver->diagnosis->request.pid || resolver->diagnosis->run ||
           !strstr(hit.path.s, "/stubs/") ||
           set_driver(resolver->diagnosis, hit.path.s, hit.through, hit.entry.s);
}

/* NVIDIA's wheels also hold variants, such as libcutensorMp for several machines. */
static bool is_unused_variant(const struct binary *binary)
{
    const struct known_library *library = fatinspect_library_named(base_name(binary->path));
    return library && !library->opens_parts && !binary->users && !binary->is_loaded &&
           strcspn(base_name(binary->path), ".-") != strlen(main_file_of(library).s);
}

/* We follow CUDA's libraries, and any other that the error is about. */
static bool resolve_all(struct resolver *resolver, struct binary *user)
{
    const struct error_text *told = &resolver->diagnosis->told;
    FOR_EACH (name, user->file->layout.linkage.needed) {
        if (equal(*name, DRIVER_NAME) && !check_own_driver(resolver, user))
            return false;
        bool is_cudas = fatinspect_cuda_library(base_name(*name)) != NULL;
        struct need need = {NEEDS_LIBRARY, BY_LINK,       !is_cudas || is_unused_variant(user),
                            user,          .name = *name, .is_linked = true};
        if ((is_cudas || fatinspect_error_wants(told, base_name(*name))) &&
            !resolve(resolver, need))
            return false;
    }
    return resolve_parts(resolver, user);
}

static bool is_needed(const struct diagnosis *diagnosis, const struct binary *user,
                      const char *name)
{
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY)
        if (equal(need->name, name) && (user ? need->user == user : need->user != NULL) &&
            (need->is_linked || need->basis == BY_RUN || !need->is_optional))
            return true;
    return false;
}

/* Programs try several versions of a name, so a miss counts only if they got none. */
static bool add_request(struct resolver *resolver, const fatinspect_traced_library *request)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    const char *name = base_name(request->name);
    bool is_named = fatinspect_error_wants(&diagnosis->told, name);
    struct need need = {NEEDS_LIBRARY, BY_RUN, .is_optional = true, .name = name};
    if ((!fatinspect_cuda_library(name) && !is_named) ||
        (request->path ? !request->is_opened
                       : !is_named && fatinspect_map_find(&diagnosis->loaded, stem_key(name).s)))
        return true;
    need.user = fatinspect_binary_at(diagnosis, request->asker);
    if (!need.user || is_needed(diagnosis, need.user, name))
        return true;
    if (request->path || fatinspect_installed_copy(diagnosis, name) || is_named)
        return resolve(resolver, need);
    /* Of the names that were tried in turn, the one with only a major is what packages install. */
    struct path plain = fatinspect_path("%s.%u", stem_key(name).s, soname_major(name));
    FOR_EACH (other, diagnosis->run->libraries)
        if (!equal(name, base_name(other->name)) &&
            equal(stem_key(name).s, stem_key(base_name(other->name)).s) &&
            (!soname_major(name) || equal(base_name(other->name), plain.s)))
            return true;
    return resolve(resolver, need);
}

/* A library that is opened by name shows in no file. */
static bool add_wanted(struct resolver *resolver, const char *name)
{
    return is_needed(resolver->diagnosis, NULL, name) ||
           resolve(resolver, (struct need){NEEDS_LIBRARY, BY_ERROR, .name = name});
}

bool fatinspect_resolve_libraries(struct diagnosis *diagnosis)
{
    struct resolver resolver = {diagnosis};
    bool ok = fatinspect_loader_begin(&resolver.loader, diagnosis) && index_names(&resolver);
    for (size_t i = 0; ok && i < diagnosis->binaries.count; i++)
        if (diagnosis->binaries.items[i]->file)
            ok = link_to_users(&resolver, diagnosis->binaries.items[i]);
    ok = ok && find_driver(&resolver);
    /* Each round opens the libraries that the one before found outside the environment. */
    for (bool more = true; ok && more;) {
        more = false;
        for (size_t i = 0; ok && i < diagnosis->binaries.count; i++) {
            struct binary *binary = diagnosis->binaries.items[i];
            if (!binary->file || binary->resolved || !binary->in_use)
                continue;
            more = binary->resolved = true;
            ok = resolve_all(&resolver, binary);
        }
        ok = ok && fatinspect_open_binaries(diagnosis);
    }
    for (size_t i = 0; ok && diagnosis->run && i < diagnosis->run->libraries.count; i++)
        ok = add_request(&resolver, &diagnosis->run->libraries.items[i]);
    for (size_t i = 0; ok && i < diagnosis->told.wanted_count; i++)
        ok = add_wanted(&resolver, diagnosis->told.wanted[i].s);
    ok = ok && fatinspect_open_binaries(diagnosis);
    fatinspect_loader_end(&resolver.loader);
    fatinspect_map_release(&resolver.shared_names);
    fatinspect_map_release(&resolver.other_majors);
    return ok;
}
