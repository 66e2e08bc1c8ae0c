/* Which copy of each CUDA library gets loaded, and which copy was meant. */
#include "doctor/loader.h"
#include "package/grouping.h"

#include <stdlib.h>

#define DRIVER "libcuda.so.1"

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
    FOR_EACH (item, resolver->diagnosis->binaries) {
        struct binary *binary = *item;
        const char *name = base_name(binary->path);
        const char *soname = starts_with(name, "libcuda.so") ? DRIVER
                             : binary->file                  ? binary->file->layout.linkage.soname
                                                             : NULL;
        if (binary->installed &&
            !(add_name(resolver, binary, name) && (!soname || add_name(resolver, binary, soname))))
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

/* Looks for the same library under the version numbers around that in `name`. */
static bool seek_other_major(struct resolver *resolver, const char *name, struct binary **found)
{
    static const int steps[] = {1, -1, 2, -2, 3, -3, 0};
    static const char *const minors[] = {"", ".0", ".1", ".2"};
    const char *version = strstr(name, ".so.");
    long major = version ? strtol(version + strlen(".so."), NULL, 10) % 1000 : 0;
    /* cuDNN's parts have other names in each major. */
    struct path stem = starts_with(name, "libcudnn")
                           ? (struct path){"libcudnn"}
                           : fatinspect_path("%.*s", version ? (int)(version - name) : 0, name);
    *found = NULL;
    for (size_t i = 0; version && !*found && i < COUNT_OF(steps) * COUNT_OF(minors); i++) {
        int step = steps[i / COUNT_OF(minors)];
        struct path other =
            fatinspect_path("%s.so.%ld%s", stem.s, major + step, minors[i % COUNT_OF(minors)]);
        if (!step && (major > 10 || starts_with(name, "libcudnn")))
            break; /* only until CUDA 10 did each minor have libraries of its own */
        if ((*found = fatinspect_installed_copy(resolver->diagnosis, other.s)))
            break;
        struct hit hit = fatinspect_loader_find(&resolver->loader, NULL, other.s);
        if (!fatinspect_gather_binary(resolver->diagnosis, hit.path.s, found))
            return false;
    }
    return true;
}

static bool note_other_major(struct resolver *resolver, struct dependency *dependency)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    void **slot = fatinspect_map_slot(&resolver->other_majors, dependency->name, diagnosis->error);
    struct binary *found;
    if (slot && !*slot) {
        if (!seek_other_major(resolver, dependency->name, &found))
            return false;
        *slot = found ? (void *)found : resolver; /* the latter stands for none */
    }
    dependency->other_major = slot && *slot != resolver ? *slot : NULL;
    return slot != NULL;
}

static bool belongs_to_python(const struct diagnosis *diagnosis, const struct binary *binary)
{
    const char *name = base_name(binary->path);
    return fatinspect_python_package_length(binary->path) || is_python_module(name) ||
           (diagnosis->prefix && starts_with(binary->path, diagnosis->prefix));
}

/* Python packages load each other's libraries by path, and the loader then reuses them by name. */
static bool resolve(struct resolver *resolver, struct dependency dependency)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    struct binary *user = dependency.user;
    struct hit hit = fatinspect_loader_find(&resolver->loader, user, dependency.name);
    struct hit own = fatinspect_loader_find_own(&resolver->loader, user, dependency.name);
    struct binary *bundled;
    dependency.name = base_name(dependency.name);
    if (!fatinspect_gather_binary(diagnosis, hit.path.s, &dependency.found) ||
        !fatinspect_gather_binary(diagnosis, own.path.s, &bundled) ||
        (*hit.entry.s && !(dependency.entry = fatinspect_diagnosis_copy(diagnosis, hit.entry.s))))
        return false;
    struct binary *installed = bundled && bundled->installed
                                   ? bundled
                                   : fatinspect_installed_copy(diagnosis, dependency.name);
    dependency.bundled = bundled;
    dependency.through = hit.through;
    if (diagnosis->request.pid) {
        if (dependency.found != installed)
            dependency =
                (struct dependency){user, dependency.name, installed, bundled, "an earlier load"};
        return !installed || PUSH(diagnosis->dependencies, dependency, diagnosis->error);
    }
    /* An image holds much that nothing loads, such as a toolkit that is on no path. */
    if (!bundled && installed && diagnosis->knows_variables &&
        !(belongs_to_python(diagnosis, installed) && belongs_to_python(diagnosis, user))) {
        dependency.may_come_from_python = belongs_to_python(diagnosis, installed) &&
                                          fatinspect_is_library_name(base_name(user->path));
        dependency.off_path = installed;
        installed = NULL;
    }
    bool system_comes_first = diagnosis->is_image && !diagnosis->knows_variables;
    if (!bundled && installed && !dependency.entry && !(dependency.found && system_comes_first)) {
        dependency.found = installed;
        dependency.through = "the environment";
    }
    if (!bundled && user->installed)
        dependency.bundled = installed;
    if (dependency.found)
        dependency.found->in_use = true;
    if (dependency.found && dependency.bundled && dependency.found != dependency.bundled)
        dependency.found->intrusion =
            (struct intrusion){dependency.through, dependency.entry, dependency.bundled};
    bool ok = !dependency.found
                  ? note_other_major(resolver, &dependency)
                  : dependency.found->installed || add_user(diagnosis, dependency.found, user);
    return ok && PUSH(diagnosis->dependencies, dependency, diagnosis->error);
}

/*
 * From version 8 on, libcudnn is a small front that opens its parts by name, and wheels have
 * shipped it without them. The first part that it names is the one that all others need.
 */
static bool resolve_cudnn_part(struct resolver *resolver, struct binary *front)
{
    enum {
        LARGEST_FRONT = 4 << 20
    };
    struct diagnosis *diagnosis = resolver->diagnosis;
    const char *soname = front->file->layout.linkage.soname;
    const char *version = soname ? strstr(soname, ".so.") : NULL;
    if (!version || !(starts_with(soname, "libcudnn.") || starts_with(soname, "libcudnn-")) ||
        front->status.st_size > LARGEST_FRONT)
        return true;
    struct binary_place place = place_of(diagnosis, front->source);
    struct label part = fatinspect_text_after(place.root, place.path, "libcudnn_");
    if (!strstr(part.s, ".so"))
        return true;
    version += strlen(".so.");
    const char *name = DIAGNOSIS_TEXT(diagnosis, "libcudnn_%.*s.so.%.*s", (int)strcspn(part.s, "."),
                                      part.s, (int)strcspn(version, "."), version);
    return name && resolve(resolver, (struct dependency){front, name, .is_part = true});
}

static bool set_driver(struct diagnosis *diagnosis, const char *path, const char *through)
{
    diagnosis->driver_through = through;
    return !*path || (diagnosis->driver_path = fatinspect_diagnosis_copy(diagnosis, path));
}

static bool find_driver(struct resolver *resolver)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    struct hit hit = fatinspect_loader_find(&resolver->loader, NULL, DRIVER);
    const struct binary *mapped =
        diagnosis->request.pid ? fatinspect_installed_copy(diagnosis, DRIVER) : NULL;
    struct stat status;
    if (mapped && !(fatinspect_root_stat(diagnosis->root, hit.path.s, &status) &&
                    fatinspect_binary_of(diagnosis, &status) == mapped))
        return set_driver(diagnosis, mapped->path, "an earlier load");
    return set_driver(diagnosis, hit.path.s, hit.through);
}

/* A path to the stubs that was left in a binary wins over the real driver. */
static bool check_own_driver(struct resolver *resolver, struct binary *user)
{
    struct hit hit = fatinspect_loader_find(&resolver->loader, user, DRIVER);
    return resolver->diagnosis->request.pid || !strstr(hit.path.s, "/stubs/") ||
           set_driver(resolver->diagnosis, hit.path.s, hit.through);
}

static bool resolve_all(struct resolver *resolver, struct binary *user)
{
    FOR_EACH (name, user->file->layout.linkage.needed) {
        if (equal(*name, DRIVER) && !check_own_driver(resolver, user))
            return false;
        if (fatinspect_cuda_library(base_name(*name)) &&
            !resolve(resolver, (struct dependency){user, *name}))
            return false;
    }
    return resolve_cudnn_part(resolver, user);
}

/* A library that is opened by name at run time shows only in the error. */
static bool seek_wanted(struct resolver *resolver, const char *name)
{
    struct diagnosis *diagnosis = resolver->diagnosis;
    struct dependency wanted = {NULL, name, .bundled = fatinspect_installed_copy(diagnosis, name)};
    return *fatinspect_loader_find(&resolver->loader, NULL, name).path.s ||
           (note_other_major(resolver, &wanted) &&
            PUSH(diagnosis->wanted, wanted, diagnosis->error));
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
            if (!binary->file || binary->resolved)
                continue;
            more = binary->resolved = true;
            ok = resolve_all(&resolver, binary);
        }
        ok = ok && fatinspect_open_binaries(diagnosis);
    }
    for (size_t i = 0; ok && i < diagnosis->told.wanted_count; i++)
        ok = seek_wanted(&resolver, diagnosis->told.wanted[i].s);
    fatinspect_loader_end(&resolver.loader);
    fatinspect_map_release(&resolver.shared_names);
    fatinspect_map_release(&resolver.other_majors);
    return ok;
}
