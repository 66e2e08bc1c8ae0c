/* Which copy of each CUDA library gets loaded, and which copy was meant. */
#include "doctor/loader.h"

#define DRIVER "libcuda.so.1"

static bool answers_to(const struct binary *binary, const char *name)
{
    const char *soname = binary->file ? binary->file->linkage.soname : NULL;
    if (equal(name, DRIVER))
        return starts_with(base_name(binary->path), "libcuda.so");
    return equal(base_name(binary->path), name) || (soname && equal(soname, name));
}

/* Python packages load each other's libraries by path, and the loader then reuses them by name. */
static struct binary *installed_copy(const struct exam *exam, const char *name)
{
    FOR_EACH (binary, exam->binaries)
        if ((*binary)->installed && answers_to(*binary, name))
            return *binary;
    return NULL;
}

static bool binary_at(struct exam *exam, const struct hit *hit, struct binary **binary)
{
    *binary = NULL;
    return !*hit->path.s || fatinspect_gather_binary(exam, hit->path.s, NULL, binary);
}

static bool resolve(const struct loader *loader, const struct binary *user, const char *name)
{
    struct exam *exam = loader->exam;
    struct hit hit = fatinspect_loader_find(loader, user, name);
    struct hit own = fatinspect_loader_find_own(loader, user, name);
    struct binary *found;
    struct binary *bundled;
    if (!binary_at(exam, &hit, &found) || !binary_at(exam, &own, &bundled))
        return false;
    struct binary *installed = bundled && bundled->installed ? bundled : installed_copy(exam, name);
    struct dependency dependency = {user, name, found, bundled, hit.through};
    if (*hit.entry.s && !(dependency.entry = fatinspect_exam_copy(exam, hit.entry.s)))
        return false;
    if (exam->request.pid) {
        if (found != installed)
            dependency = (struct dependency){user, name, installed, bundled, "an earlier load"};
        return !installed || PUSH(exam->dependencies, dependency, exam->error);
    }
    if (!bundled && installed && !dependency.entry && !(found && exam->is_image)) {
        dependency.found = found = installed;
        dependency.through = "the environment";
    }
    if (!bundled && user->installed)
        dependency.bundled = installed;
    if (found)
        found->in_use = true;
    return PUSH(exam->dependencies, dependency, exam->error);
}

static bool set_driver(struct exam *exam, const char *path, const char *through)
{
    exam->driver_through = through;
    return !*path || (exam->driver_path = fatinspect_exam_copy(exam, path));
}

static bool find_driver(const struct loader *loader)
{
    struct exam *exam = loader->exam;
    struct hit hit = fatinspect_loader_find(loader, NULL, DRIVER);
    const struct binary *mapped = exam->request.pid ? installed_copy(exam, DRIVER) : NULL;
    struct stat status;
    if (mapped && !(fatinspect_root_stat(exam->root, hit.path.s, &status) &&
                    fatinspect_binary_of(exam, &status) == mapped))
        return set_driver(exam, mapped->path, "an earlier load");
    return set_driver(exam, hit.path.s, hit.through);
}

/* A path to the stubs that was left in a binary wins over the real driver. */
static bool check_own_driver(const struct loader *loader, const struct binary *user)
{
    struct hit hit = fatinspect_loader_find(loader, user, DRIVER);
    return loader->exam->request.pid || !strstr(hit.path.s, "/stubs/") ||
           set_driver(loader->exam, hit.path.s, hit.through);
}

static bool resolve_all(const struct loader *loader, const struct binary *user)
{
    FOR_EACH (name, user->file->linkage.needed) {
        if (equal(*name, DRIVER) && !check_own_driver(loader, user))
            return false;
        if (fatinspect_nvidia_library(*name) && !resolve(loader, user, *name))
            return false;
    }
    return true;
}

/* A library that is loaded by name at run time shows only in the error. */
static void seek_wanted(const struct loader *loader)
{
    struct exam *exam = loader->exam;
    if (*exam->wanted.s && *fatinspect_loader_find(loader, NULL, exam->wanted.s).path.s)
        exam->wanted.s[0] = '\0';
    exam->wanted_copy = installed_copy(exam, exam->wanted.s);
}

bool fatinspect_resolve_libraries(struct exam *exam)
{
    struct loader loader;
    bool ok = fatinspect_loader_begin(&loader, exam) && find_driver(&loader);
    /* Each round opens the libraries that the one before found outside the environment. */
    for (bool more = true; ok && more;) {
        more = false;
        for (size_t i = 0; ok && i < exam->binaries.count; i++) {
            struct binary *binary = exam->binaries.items[i];
            if (!binary->file || binary->resolved)
                continue;
            more = binary->resolved = true;
            ok = resolve_all(&loader, binary);
        }
        ok = ok && fatinspect_open_binaries(exam);
    }
    if (ok)
        seek_wanted(&loader);
    fatinspect_loader_end(&loader);
    return ok;
}
