/* The toolkit that built each package, against its name and the driver. */
#include "doctor/diagnosis.h"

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
    if (!fatinspect_choose_builds(diagnosis) || !fatinspect_find_extensions(diagnosis))
        return false;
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

static bool check_name(struct diagnosis *diagnosis, const struct package *package)
{
    unsigned toolkit = toolkit_of(package);
    if (!toolkit || !package->tag.version || major_of(toolkit) == major_of(package->tag.version))
        return true;
    struct finding_details details = {"misnamed", .binary = package->main,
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
static bool check_runtime(struct diagnosis *diagnosis, struct finding_details details,
                          const char *product, unsigned runtime)
{
    FOR_EACH (device, diagnosis->devices) {
        if (!device->driver.cuda || fatinspect_driver_runs_toolkit(device->driver, runtime))
            continue;
        unsigned needed = fatinspect_toolkit_floor(runtime);
        struct words upgrade = fatinspect_words("Upgrade to %s or later, or install",
                                                fatinspect_driver_text(needed).s);
        details.code = "driver-too-old";
        details.remedy = DIAGNOSIS_TEXT(
            diagnosis,
            "%s a build%s%s for CUDA %s or earlier. Another system CUDA toolkit will not help.",
            can_have_driver(device, needed) ? upgrade.s : "Install", product ? " of " : "",
            product ? product : "", fatinspect_version_text(device->driver.cuda).s);
        details.symptoms = SYMPTOM_OLD_DRIVER;
        details.cause = CAUSE_OLD_DRIVER;
        details.cause_subject = DIAGNOSIS_TEXT(diagnosis, "%u", needed);
        return fatinspect_diagnosis_say_it(diagnosis, details,
                                           "needs %s, which does not start on %s.", details.subject,
                                           fatinspect_driver_text(device->driver.cuda).s);
    }
    return true;
}

static bool check_linked_runtime(struct diagnosis *diagnosis, const struct dependency *dependency)
{
    unsigned runtime = fatinspect_runtime_version(dependency->name);
    struct binary *user = dependency->user;
    if (!runtime || !user->in_use || is_driver_blamed(user))
        return true;
    size_t earlier = diagnosis->details.count;
    struct finding_details details = {
        .severity = FATINSPECT_SEVERITY_ERROR, .binary = user, .subject = dependency->name};
    bool ok = check_runtime(diagnosis, details, product_of(user), runtime);
    if (diagnosis->details.count > earlier)
        blame_driver(user);
    return ok;
}

/* A runtime that is linked in statically, or opened by name, shows only in the package's name. */
static bool check_named_runtime(struct diagnosis *diagnosis, const struct package *package)
{
    bool is_binding = equal(package->name, "cuda-bindings"); /* it is numbered as CUDA is */
    const char *digits = package->version;
    unsigned major = major_of(package->tag.version);
    if (is_binding)
        fatinspect_read_dotted(&digits, &major, 1);
    if (major < 11 || major > 99 || package->main || package->runtime || package->driver_blamed)
        return true;
    struct finding_details details = {.package = package,
                                      .subject = DIAGNOSIS_TEXT(diagnosis, "CUDA %u", major),
                                      .is_supplied = !is_binding,
                                      .only_if_cause = !is_binding,
                                      .error_if_cause = true};
    return details.subject &&
           check_runtime(diagnosis, details, package->product, VERSION(major, 0));
}

/* torchvision and its like refuse to start then. */
static bool check_framework_major(struct diagnosis *diagnosis, const struct package *package)
{
    unsigned own = toolkit_of(package);
    unsigned theirs = package->links_framework ? toolkit_of(package->framework) : 0;
    if (!own || !theirs || major_of(own) == major_of(theirs))
        return true;
    struct finding_details details = {
        "version-mismatch",
        .binary = package->main,
        .subject = package->framework->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis, "Install builds of %s and %s for the same CUDA.",
                                 package->name, package->framework->name),
        .symptoms = LIBRARY_SYMPTOMS,
        .cause = CAUSE_OTHER_FRAMEWORK,
        .only_if_cause = true};
    return fatinspect_diagnosis_say_it(diagnosis, details,
                                       "was built with CUDA %s, but %s with CUDA %s.",
                                       fatinspect_version_text(own).s, package->framework->label,
                                       fatinspect_version_text(theirs).s);
}

bool fatinspect_judge_toolkits(struct diagnosis *diagnosis)
{
    FOR_EACH (dependency, diagnosis->dependencies)
        if (!check_linked_runtime(diagnosis, dependency))
            return false;
    FOR_EACH (package, diagnosis->packages)
        if (!check_name(diagnosis, *package) || !check_named_runtime(diagnosis, *package) ||
            !check_framework_major(diagnosis, *package))
            return false;
    return true;
}
