/* The toolkit that built each package, against its name, the driver and nvcc. */
#include "doctor/nvcc.h"

/* The same for files that differ only from the CUDA version in their names on; else empty. */
static struct path variant_key(const struct binary *binary)
{
    const char *name = base_name(binary->path);
    struct cuda_tag tag = fatinspect_cuda_tag(name);
    size_t length = tag.version ? (size_t)(name - binary->path) + tag.start : 0;
    return fatinspect_path("%.*s", (int)length, binary->path);
}

/* The file of a framework with the newest toolkit, or NULL. */
static const struct binary *framework_file(const struct diagnosis *diagnosis)
{
    const struct binary *newest = NULL;
    FOR_EACH (item, diagnosis->binaries)
        if ((*item)->package && fatinspect_is_framework((*item)->package->name) &&
            has_own_code(*item) && (!newest || (*item)->toolkit > newest->toolkit))
            newest = *item;
    return newest;
}

/* The newest version that the installed runtime could be of; 0 if there is none. */
static unsigned installed_runtime(const struct diagnosis *diagnosis)
{
    unsigned runtime = 0;
    FOR_EACH (dependency, diagnosis->dependencies)
        if (dependency->found && dependency->found->installed &&
            fatinspect_runtime_version(dependency->name))
            runtime = MAX(runtime, fatinspect_runtime_version(dependency->name) + 999);
    return runtime;
}

/* Lower is better: the newest that is not too new, else the oldest. */
static unsigned distance(const struct binary *binary, unsigned wanted)
{
    unsigned version = fatinspect_cuda_tag(base_name(binary->path)).version;
    if (major_of(version) != major_of(wanted))
        return VERSION(200, 0) - version;
    return version <= wanted ? wanted - version : version;
}

/* A library from outside the installation is in use only if something in use needs it. */
static void drop_orphans(struct diagnosis *diagnosis)
{
    FOR_EACH (dependency, diagnosis->dependencies)
        if (dependency->found && !dependency->found->installed)
            dependency->found->in_use = false;
    for (bool more = true; more;) {
        more = false;
        FOR_EACH (dependency, diagnosis->dependencies)
            if (dependency->user->in_use && dependency->found && !dependency->found->installed &&
                !dependency->found->in_use)
                more = dependency->found->in_use = true;
    }
}

/* Packages such as bitsandbytes carry a library for each CUDA version, and load just one. */
static bool drop_variants(struct diagnosis *diagnosis)
{
    const struct binary *framework = framework_file(diagnosis);
    unsigned wanted =
        framework && framework->toolkit ? framework->toolkit : installed_runtime(diagnosis);
    if (!wanted || diagnosis->request.pid)
        return true;
    struct map best = {0};
    FOR_EACH (item, diagnosis->binaries) {
        struct path key = variant_key(*item);
        void **slot = *key.s ? fatinspect_map_slot(&best, key.s, diagnosis->error) : NULL;
        if (slot && (!*slot || distance(*item, wanted) < distance(*slot, wanted)))
            *slot = *item;
    }
    size_t dropped = 0;
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        const struct binary *chosen = fatinspect_map_find(&best, variant_key(binary).s);
        if (!chosen || !has_gpu_code(binary) ||
            distance(chosen, wanted) == distance(binary, wanted))
            continue;
        binary->in_use = false;
        dropped++;
        if (framework && binary->package && binary->package != framework->package)
            binary->package->framework = framework->package;
    }
    fatinspect_map_release(&best);
    drop_orphans(diagnosis);
    return !*diagnosis->error &&
           (!dropped ||
            fatinspect_diagnosis_unchecked(diagnosis, CODE_SYMPTOMS,
                                           "%s that packages carry for other CUDA versions.",
                                           fatinspect_count_text(dropped, "alternative build").s));
}

/* An extension links the libraries of the framework that it was built against. */
static void find_frameworks(struct diagnosis *diagnosis)
{
    FOR_EACH (item, diagnosis->binaries) {
        const struct package *package = (*item)->package;
        if (!package || !fatinspect_is_framework(package->name) || is_nvidia_library(*item) ||
            strstr((*item)->path, "gomp"))
            continue;
        for (const struct user_list *link = (*item)->users; link; link = link->next)
            if (link->user->package && link->user->package != package)
                link->user->package->framework = package;
    }
}

static uint64_t code_size(const struct binary *binary)
{
    return binary->file ? binary->file->list.expanded : 0;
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
        if (cause && !fatinspect_diagnosis_failure(diagnosis, binary->shown, binary, cause))
            return false;
    }
    if (!drop_variants(diagnosis))
        return false;
    find_frameworks(diagnosis);
    FOR_EACH (item, diagnosis->binaries) {
        struct package *package = (*item)->package;
        if (package && has_gpu_code(*item)) {
            (*item)->next_of_package = package->files;
            package->files = *item;
        }
        if (package && has_own_code(*item) && !is_nvidia_library(*item) &&
            (!package->main || code_size(*item) > code_size(package->main)))
            package->main = *item;
    }
    FOR_EACH (dependency, diagnosis->dependencies) {
        struct package *package = dependency->user->package;
        if (package && dependency->user->in_use)
            package->runtime = MAX(package->runtime, fatinspect_runtime_version(dependency->name));
    }
    return true;
}

static unsigned toolkit_of(const struct package *package)
{
    return package->main ? package->main->toolkit : 0;
}

static bool check_name(struct diagnosis *diagnosis, const struct package *package)
{
    unsigned toolkit = toolkit_of(package);
    if (!toolkit || !package->tag.version || major_of(toolkit) == major_of(package->tag.version))
        return true;
    struct finding_details details = {"misnamed", FATINSPECT_SEVERITY_WARNING, package->main,
                                      .remedy = "Try another release, and tell its maintainers.",
                                      .cause = CAUSE_MISNAMED};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "The package is named for CUDA %s, but CUDA %s built this file.",
        fatinspect_cuda_tag_text(package->tag).s, fatinspect_version_text(toolkit).s);
}

static bool is_driver_blamed(const struct binary *user)
{
    return user->package ? user->package->driver_blamed : user->driver_blamed;
}

/* The runtime refuses an older driver even where no GPU code is involved. */
static bool check_runtime(struct diagnosis *diagnosis, const struct dependency *dependency)
{
    unsigned runtime = fatinspect_runtime_version(dependency->name);
    if (!runtime || !dependency->user->in_use || is_driver_blamed(dependency->user))
        return true;
    FOR_EACH (device, diagnosis->devices) {
        if (!device->driver.cuda || fatinspect_driver_runs_toolkit(device->driver, runtime))
            continue;
        unsigned needed = fatinspect_toolkit_floor(runtime);
        bool helps =
            !device->facts || !device->facts->last_driver || needed <= device->facts->last_driver;
        const char *product = product_of(dependency->user);
        struct path upgrade =
            fatinspect_path("Upgrade to %s or later, or install", fatinspect_driver_text(needed).s);
        struct finding_details details = {
            "driver-too-old",
            FATINSPECT_SEVERITY_ERROR,
            dependency->user,
            .subject = dependency->name,
            .remedy = DIAGNOSIS_TEXT(diagnosis,
                                     "%s a build%s%s for CUDA %s or earlier. Another system CUDA "
                                     "toolkit will not help.",
                                     helps ? upgrade.s : "Install", product ? " of " : "",
                                     product ? product : "",
                                     fatinspect_version_text(device->driver.cuda).s),
            .symptoms = SYMPTOM_OLD_DRIVER,
            .cause = CAUSE_OLD_DRIVER,
            .cause_subject = DIAGNOSIS_TEXT(diagnosis, "%u", needed)};
        blame_driver(dependency->user);
        return fatinspect_diagnosis_add_finding(
            diagnosis, details, "It needs %s, which does not start on %s.", dependency->name,
            fatinspect_driver_text(device->driver.cuda).s);
    }
    return true;
}

static bool check_compiler(struct diagnosis *diagnosis, const struct package *package,
                           const struct nvcc *nvcc, fatinspect_severity severity)
{
    unsigned toolkit = toolkit_of(package) ? toolkit_of(package) : package->runtime;
    bool is_minor = major_of(toolkit) == major_of(nvcc->version);
    if (!toolkit || !nvcc->version || toolkit == nvcc->version ||
        (is_minor && !toolkit_of(package)))
        return true;
    struct label built = fatinspect_version_text(toolkit);
    struct finding_details details = {
        "nvcc-mismatch",
        severity,
        package->main,
        package,
        .remedy = DIAGNOSIS_TEXT(
            diagnosis,
            "To compile extensions, install CUDA toolkit %s, and point CUDA_HOME and PATH at it; "
            "or install a build of %s for CUDA %s. Code that is already built is not affected, and "
            "a newer driver will not help.",
            built.s, package->name, fatinspect_version_text(nvcc->version).s),
        .symptoms = is_minor ? SYMPTOM_NVCC_MINOR : SYMPTOM_NVCC_MAJOR,
        .only_if_cause = is_minor || !fatinspect_is_framework(package->name),
        .error_if_cause = true};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "It was built with CUDA %s, but the nvcc %s, %s%s, is CUDA %s.",
        built.s, nvcc->origin, diagnosis->root, nvcc->path.s,
        fatinspect_version_text(nvcc->version).s);
}

static bool check_gpus(struct diagnosis *diagnosis, const struct nvcc *nvcc, const char *shown)
{
    for (size_t i = 0; nvcc->version && i < diagnosis->devices.count; i++) {
        const fatinspect_device *device = &diagnosis->devices.items[i];
        struct path remedy =
            fatinspect_path("Install CUDA toolkit %s, and point CUDA_HOME and PATH at it.",
                            fatinspect_toolkits_for(device->facts, nvcc->version).s);
        struct finding_details details = {.path = shown, .remedy = remedy.s, .only_if_cause = true};
        if (fatinspect_first_alike(diagnosis, i) == i &&
            !fatinspect_check_compiler_knows_gpu(diagnosis, details, "nvcc", nvcc->version, device))
            return false;
    }
    return true;
}

/* Extensions are compiled against a framework. Without one, any package might be meant. */
static bool check_compilers(struct diagnosis *diagnosis, const struct compilers *compilers)
{
    bool any_framework = false;
    FOR_EACH (package, diagnosis->packages)
        any_framework |=
            fatinspect_is_framework((*package)->name) && ((*package)->main || (*package)->runtime);
    for (size_t i = 0; i < compilers->count; i++) {
        const struct nvcc *nvcc = &compilers->items[i];
        fatinspect_fact fact = {
            FATINSPECT_TOPIC_COMPILER,
            .path = DIAGNOSIS_TEXT(diagnosis, "%s%s", diagnosis->root, nvcc->path.s),
            .note = nvcc->origin, .toolkit = nvcc->version};
        if (!fatinspect_diagnosis_add_fact(diagnosis, fact) ||
            !check_gpus(diagnosis, nvcc, fact.path))
            return false;
        if (i && major_of(nvcc->version) == major_of(compilers->items->version))
            continue;
        FOR_EACH (package, diagnosis->packages)
            if ((any_framework ? fatinspect_is_framework((*package)->name) : !!(*package)->main) &&
                !check_compiler(diagnosis, *package, nvcc,
                                any_framework && !i ? FATINSPECT_SEVERITY_WARNING
                                                    : FATINSPECT_SEVERITY_NOTE))
                return false;
    }
    return true;
}

bool fatinspect_judge_toolkits(struct diagnosis *diagnosis)
{
    FOR_EACH (package, diagnosis->packages)
        if (!check_name(diagnosis, *package))
            return false;
    FOR_EACH (dependency, diagnosis->dependencies)
        if (!check_runtime(diagnosis, dependency))
            return false;
    struct compilers compilers;
    fatinspect_find_compilers(diagnosis, &compilers);
    return check_compilers(diagnosis, &compilers);
}
