/* Checks that each loaded library has the symbols and symbol versions that other files need. */
#include "doctor/needs/need.h"

const struct interface *fatinspect_interface_of(struct diagnosis *diagnosis, struct binary *binary)
{
    if (binary->interface)
        return binary->interface;
    struct interface *interface = binary->interface =
        fatinspect_diagnosis_alloc(diagnosis, 1, sizeof *interface);
    fatinspect_error *cause = NULL;
    struct binary_place place = place_of(diagnosis, binary->source);
    struct opened_file opened;
    if (!interface || !binary->file)
        return interface;
    if (fatinspect_root_open(place.root, place.path, &opened, &cause))
        fatinspect_interface_read(&opened.source, interface, &cause);
    fatinspect_opened_file_close(&opened);
    bool ok =
        cause ? fatinspect_diagnosis_failure(
                    diagnosis, binary->shown, binary,
                    fatinspect_error_wrap(cause, NO_OFFSET, "%s", binary->shown))
              : interface->is_known || fatinspect_diagnosis_unchecked(
                                           diagnosis, SYMPTOM_WRONG_LIBRARY,
                                           "The symbols of %s, because it has no section table.",
                                           base_name(binary->path));
    return ok ? interface : NULL;
}

/* The library that a name in the list of `user` leads to, as far as we follow it. */
static struct binary *library_for(const struct diagnosis *diagnosis, const struct binary *user,
                                  const char *name)
{
    for (const struct need *need = user->needs; need; need = need->next_of_user)
        if (equal(need->name, name))
            return need->provider;
    return fatinspect_installed_copy(diagnosis, name);
}

bool fatinspect_links_may_export(struct diagnosis *diagnosis, struct binary *user,
                                 const char *symbol)
{
    enum {
        MOST_LIBRARIES = 1024
    };
    struct binary *queue[MOST_LIBRARIES] = {user};
    size_t count = 1;
    size_t stamp = user->last_search = ++diagnosis->searches;
    for (size_t i = 0; i < count; i++) {
        const struct interface *offered = fatinspect_interface_of(diagnosis, queue[i]);
        if (!offered || !offered->is_known || fatinspect_interface_exports(offered, symbol))
            return true;
        FOR_EACH (name, queue[i]->file->layout.linkage.needed) {
            struct binary *library = library_for(diagnosis, queue[i], base_name(*name));
            if (!library && fatinspect_cuda_library(*name) && !user->links_framework)
                return true; /* that it is missing is a finding of its own */
            if (!library || library->last_search == stamp)
                continue;
            if (count == MOST_LIBRARIES)
                return true;
            library->last_search = stamp;
            queue[count++] = library;
        }
    }
    return false;
}

/* NCCL's symbols have no versions, but they start with its name, as in ncclAllReduce. */
static bool comes_from(const struct import *import, const char *library)
{
    if (import->library)
        return equal(base_name(import->library), library);
    const char *stem = library + (starts_with(library, "lib") ? strlen("lib") : 0);
    size_t length = strcspn(stem, ".-");
    char next = strncmp(import->name, stem, length) == 0 ? import->name[length] : '\0';
    return next >= 'A' && next <= 'Z';
}

/* Of several symbols, the one that the error names. */
static const char *first_lack(struct diagnosis *diagnosis, const struct interface *wanted,
                              const struct need *need)
{
    const struct interface *offered = fatinspect_interface_of(diagnosis, need->provider);
    if (!offered || !offered->is_known)
        return NULL;
    FOR_EACH (version, wanted->needed_versions)
        if (equal(base_name(version->library), need->name) &&
            !fatinspect_interface_has_version(offered, version->name))
            return DIAGNOSIS_TEXT(diagnosis, "the version %s", version->name);
    const char *lack = NULL;
    FOR_EACH (import, wanted->imports) {
        bool is_named = equal(import->name, diagnosis->told.symbol);
        if ((!lack || is_named) &&
            (comes_from(import, need->name) ||
             (is_named && !import->library && fatinspect_library_named(need->name) &&
              fatinspect_library_in_text(import->name) == fatinspect_library_named(need->name))) &&
            !fatinspect_interface_exports(offered, import->name) &&
            !fatinspect_links_may_export(diagnosis, need->user, import->name))
            lack = import->name;
    }
    return lack;
}

bool fatinspect_compare_interfaces(struct diagnosis *diagnosis)
{
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY) {
        if (!need->is_linked || !need->provider || !need->user->in_use || diagnosis->went_well)
            continue;
        const struct interface *wanted = fatinspect_interface_of(diagnosis, need->user);
        need->lacks = wanted ? first_lack(diagnosis, wanted, need) : NULL;
    }
    return !*diagnosis->error;
}
