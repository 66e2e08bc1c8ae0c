/* Packages that are built on a framework, and so are imported after it. */
#include "doctor/diagnosis.h"

/* As opposed to the libraries of others that it bundles. */
static bool is_frameworks_own(const struct binary *binary)
{
    static const char *const starts[] = {"libtorch",  "libc10", "libtensorflow",
                                         "libpaddle", "libphi", NULL};
    return starts_with_any(base_name(binary->path), starts) && is_framework(binary->package);
}

static void link_to_frameworks(struct diagnosis *diagnosis)
{
    FOR_EACH (item, diagnosis->binaries)
        for (const struct user_list *link = is_frameworks_own(*item) ? (*item)->users : NULL; link;
             link = link->next)
            if (link->user->package && !is_framework(link->user->package)) {
                link->user->package->framework = (*item)->package;
                link->user->package->links_framework = true;
            }
}

/* The loader reuses a library of the same name that is loaded, wherever an extension would look. */
static bool reuse_frameworks_libraries(struct diagnosis *diagnosis)
{
    struct map loaded = {0};
    FOR_EACH (dependency, diagnosis->dependencies)
        if (dependency->found && is_framework(dependency->user->package))
            fatinspect_diagnosis_keep_first(diagnosis, &loaded, dependency->name,
                                            dependency->found);
    FOR_EACH (dependency, diagnosis->dependencies) {
        const struct binary *user = dependency->user;
        struct binary *copy = fatinspect_map_find(&loaded, dependency->name);
        if (copy && copy != dependency->found && user->package && user->package->framework &&
            !is_nvidia_library(user))
            *dependency = (struct dependency){dependency->user, dependency->name, copy, copy,
                                              "the framework"};
    }
    fatinspect_map_release(&loaded);
    return !*diagnosis->error;
}

/* A library from outside the installation is in use only if something in use needs it. */
static void drop_orphans(struct diagnosis *diagnosis)
{
    FOR_EACH (binary, diagnosis->binaries)
        if (!(*binary)->installed && (*binary)->users)
            (*binary)->in_use = false;
    for (bool more = true; more;) {
        more = false;
        FOR_EACH (dependency, diagnosis->dependencies)
            if (dependency->user->in_use && dependency->found && !dependency->found->installed &&
                !dependency->found->in_use)
                more = dependency->found->in_use = true;
    }
}

bool fatinspect_find_extensions(struct diagnosis *diagnosis)
{
    link_to_frameworks(diagnosis);
    if (diagnosis->request.pid)
        return true;
    bool ok = reuse_frameworks_libraries(diagnosis);
    drop_orphans(diagnosis);
    return ok;
}
