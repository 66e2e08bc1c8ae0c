/* Whether the libraries that get loaded have the symbols and versions that their users need. */
#include "doctor/diagnosis.h"

/* One binary with all the CUDA libraries that it needs. */
struct needs {
    struct diagnosis *diagnosis;
    struct binary *user;
    struct interface interface;
};

/* What cannot be read leaves `interface` unknown, and is a finding. */
static bool read_interface(struct diagnosis *diagnosis, const struct binary *binary,
                           struct interface *interface)
{
    fatinspect_error *cause = NULL;
    struct binary_place place = place_of(diagnosis, binary->source);
    struct opened_file opened;
    *interface = (struct interface){0};
    if (!binary->file)
        return true;
    if (fatinspect_root_open(place.root, place.path, &opened, &cause))
        fatinspect_interface_read(&opened.source, interface, &cause);
    fatinspect_opened_file_close(&opened);
    if (cause)
        return fatinspect_diagnosis_failure(
            diagnosis, binary->shown, binary,
            fatinspect_error_wrap(cause, NO_OFFSET, "%s", binary->shown));
    return interface->is_known ||
           fatinspect_diagnosis_unchecked(diagnosis, SYMPTOM_WRONG_LIBRARY,
                                          "The symbols of %s, which has no table of sections.",
                                          base_name(binary->path));
}

/* For libraries, which many users ask. NULL on failure. */
static const struct interface *interface_of(struct diagnosis *diagnosis, struct binary *library)
{
    if (library->interface)
        return library->interface;
    library->interface = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof *library->interface);
    return library->interface && read_interface(diagnosis, library, library->interface) ? library->interface : NULL;
}

/* True also where that is not known. */
static bool may_export(struct diagnosis *diagnosis, struct binary *library, const char *symbol)
{
    const struct interface *interface = interface_of(diagnosis, library);
    return !interface || !interface->is_known || fatinspect_interface_exports(interface, symbol);
}

/* The library that a name in the list of `user` leads to, as far as we follow it. */
static struct binary *library_for(const struct diagnosis *diagnosis, const struct binary *user,
                                  const char *name)
{
    for (size_t i = 0; i < user->need_count; i++)
        if (equal(user->needs[i].name, name))
            return user->needs[i].found;
    return fatinspect_installed_copy(diagnosis, name);
}

/* The loader also looks in what the libraries need in their turn. */
static bool any_may_export(const struct needs *needs, const char *symbol)
{
    enum {
        MOST_LIBRARIES = 1024
    };
    struct diagnosis *diagnosis = needs->diagnosis;
    struct binary *queue[MOST_LIBRARIES] = {needs->user};
    size_t count = 1;
    size_t stamp = needs->user->last_search = ++diagnosis->searches;
    for (size_t i = 0; i < count; i++) {
        if (i && may_export(diagnosis, queue[i], symbol))
            return true;
        if (!queue[i]->file)
            continue;
        FOR_EACH (name, queue[i]->file->layout.linkage.needed) {
            struct binary *library = library_for(diagnosis, queue[i], base_name(*name));
            if (!library && fatinspect_cuda_library(*name))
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
    const char *stem = library + strlen("lib");
    size_t length = strcspn(stem, ".-");
    char next = strncmp(import->name, stem, length) == 0 ? import->name[length] : '\0';
    return next >= 'A' && next <= 'Z';
}

/* Of several symbols, the one that the error names. */
static const char *first_lack(const struct needs *needs, const struct dependency *it)
{
    const struct interface *offered = interface_of(needs->diagnosis, it->found);
    if (!offered || !offered->is_known)
        return NULL;
    FOR_EACH (version, needs->interface.needed_versions)
        if (equal(base_name(version->library), it->name) &&
            !fatinspect_interface_has_version(offered, version->name))
            return DIAGNOSIS_TEXT(needs->diagnosis, "the version %s", version->name);
    const char *lack = NULL;
    FOR_EACH (import, needs->interface.imports)
        if ((!lack || equal(import->name, needs->diagnosis->told.symbol)) &&
            comes_from(import, it->name) && !fatinspect_interface_exports(offered, import->name) &&
            !any_may_export(needs, import->name))
            lack = import->name;
    return lack ? fatinspect_diagnosis_copy(needs->diagnosis, lack) : NULL;
}

/* PTX that goes on to nvJitLink never meets the driver. */
static void note_use_of_nvrtc(const struct needs *needs, struct binary *nvrtc)
{
    const struct interface *interface = &needs->interface;
    for (size_t i = 0; i < needs->user->need_count; i++)
        if (starts_with(needs->user->needs[i].name, "libnvJitLink"))
            return;
    if (!fatinspect_interface_imports(interface, "nvrtcGetPTX") ||
        fatinspect_interface_imports(interface, "nvrtcGetCUBIN"))
        return;
    needs->user->loads_modules = fatinspect_interface_imports(interface, "cuModuleLoad") ||
                                 fatinspect_interface_imports(interface, "cuModuleLoadData") ||
                                 fatinspect_interface_imports(interface, "cuModuleLoadDataEx");
    if (!nvrtc->ptx_user || (needs->user->loads_modules && !nvrtc->ptx_user->loads_modules))
        nvrtc->ptx_user = needs->user;
}

static bool compare(struct needs *needs)
{
    bool ok = read_interface(needs->diagnosis, needs->user, &needs->interface);
    for (size_t i = 0; ok && i < needs->user->need_count; i++) {
        struct dependency *it = &needs->user->needs[i];
        if (it->found)
            it->lacks = first_lack(needs, it);
        if (it->found && starts_with(it->name, "libnvrtc"))
            note_use_of_nvrtc(needs, it->found);
    }
    fatinspect_interface_release(&needs->interface);
    return !*needs->diagnosis->error;
}

/* The C++ of PyTorch, TensorFlow and Paddle, whose symbols change from release to release. */
static bool is_framework_symbol(const char *symbol)
{
    static const char *const spaces[] = {"3c10",         "2at",     "5torch", "6caffe2",
                                         "10tensorflow", "6paddle", "3phi",   NULL};
    if (!starts_with(symbol, "_Z"))
        return false;
    symbol += strcspn(symbol, "0123456789");
    return starts_with_any(symbol, spaces);
}

/* An extension that the error names, which needs what the installed framework does not have. */
static bool check_extension(struct diagnosis *diagnosis)
{
    const char *symbol = diagnosis->told.symbol;
    struct binary *user = fatinspect_installed_copy(diagnosis, diagnosis->told.symbol_user);
    const struct package *framework = user && user->package ? user->package->framework : NULL;
    if (!framework || !is_framework_symbol(symbol))
        return true;
    const struct interface *interface = interface_of(diagnosis, user);
    if (!interface || !fatinspect_interface_imports(interface, symbol))
        return interface != NULL;
    FOR_EACH (library, diagnosis->binaries)
        if ((*library)->package == framework && may_export(diagnosis, *library, symbol))
            return !*diagnosis->error;
    struct finding_details details = {
        "wrong-library",
        .binary = user,
        .subject = framework->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis,
                                 "Install a build of %s for %s, or the %s that it was built for. "
                                 "Another driver or CUDA toolkit will not help.",
                                 user->package->name, framework->label, framework->name),
        .symptoms = SYMPTOM_WRONG_LIBRARY,
        .cause = CAUSE_OTHER_FRAMEWORK,
        .is_named = true};
    return fatinspect_diagnosis_say_it(diagnosis, details,
                                       "was built for another %s than %s, which lacks %.200s.",
                                       framework->name, framework->version, symbol);
}

bool fatinspect_compare_interfaces(struct diagnosis *diagnosis)
{
    /* Those of one user stand together. */
    FOR_EACH (dependency, diagnosis->dependencies)
        if (!dependency->user->need_count++)
            dependency->user->needs = dependency;
    FOR_EACH (user, diagnosis->binaries) {
        struct needs needs = {diagnosis, *user};
        if (needs.user->need_count && needs.user->in_use && needs.user->file && !compare(&needs))
            return false;
    }
    return check_extension(diagnosis);
}
