/* Checks the CUDA version of each package against the driver, and against the package's name. */
#include "doctor/needs/need.h"

static bool check_name(struct diagnosis *diagnosis, const struct package *package)
{
    unsigned toolkit = toolkit_of(package);
    if (!toolkit || !package->tag.version || major_of(toolkit) == major_of(package->tag.version))
        return true;
    struct finding_details details = {
        "misnamed", .binary = package->main,
        .remedy = "Try another release, and tell the package's maintainers.",
        .cause = CAUSE_MISNAMED};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details,
        "The package is named for CUDA %s, but this file was built with CUDA %s.",
        fatinspect_cuda_tag_text(package->tag).s, fatinspect_version_text(toolkit).s);
}

/* A runtime that is linked in statically, or opened by name, shows only in the package's name. */
static bool add_named_runtime(struct diagnosis *diagnosis, const struct package *package)
{
    bool is_numbered = package->known->has_cuda_numbers;
    unsigned major =
        is_numbered ? release_of(package->version) / 1000 : major_of(package->tag.version);
    return major < 11 || major > 99 || package->main || package->runtime ||
           !package->has_binaries ||
           fatinspect_add_need(
               diagnosis, (struct need){NEEDS_DRIVER, BY_NAME, !is_numbered, .package = package,
                                        .name = DIAGNOSIS_TEXT(diagnosis, "CUDA %u", major),
                                        .cuda = VERSION(major, 0)});
}

bool fatinspect_add_runtime_needs(struct diagnosis *diagnosis)
{
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY) {
        unsigned runtime = fatinspect_runtime_version(need->name);
        if (!runtime || !need->user || !need->user->in_use || (!need->is_linked && !need->provider))
            continue;
        if (need->user->package)
            need->user->package->runtime = MAX(need->user->package->runtime, runtime);
        if (!fatinspect_add_need(diagnosis, (struct need){NEEDS_DRIVER, MIN(need->basis, BY_LINK),
                                                          .user = need->user, .name = need->name,
                                                          .cuda = runtime}))
            return false;
    }
    FOR_EACH (package, diagnosis->packages)
        if (!check_name(diagnosis, *package) || !add_named_runtime(diagnosis, *package))
            return false;
    return true;
}

/* The runtime refuses an older driver even where no GPU code is involved. */
bool fatinspect_judge_runtime(struct diagnosis *diagnosis, const struct need *need)
{
    const char *product = need->package ? need->package->product : product_of(need->user);
    if (need->package ? need->package->driver_blamed : need->user->driver_blamed)
        return true;
    FOR_EACH (device, diagnosis->devices) {
        if (!device->driver.cuda || fatinspect_driver_runs_toolkit(device->driver, need->cuda))
            continue;
        struct finding_details details = fatinspect_unmet(need, "driver-too-old");
        details.driver = fatinspect_toolkit_floor(need->cuda);
        struct words upgrade = fatinspect_words("Upgrade to %s or later, or install",
                                                fatinspect_driver_text(details.driver).s);
        details.severity = need->user ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_WARNING;
        details.remedy = DIAGNOSIS_TEXT(
            diagnosis,
            "%s a build%s%s for CUDA %s or earlier. Another system CUDA toolkit will not help.",
            can_have_driver(device, details.driver) ? upgrade.s : "Install", product ? " of " : "",
            product ? product : "", fatinspect_version_text(device->driver.cuda).s);
        details.symptoms = SYMPTOM_OLD_DRIVER;
        details.cause = CAUSE_OLD_DRIVER;
        details.is_supplied = need->is_optional;
        return fatinspect_diagnosis_say_it(diagnosis, details,
                                           "needs %s, which does not start on %s.", need->name,
                                           fatinspect_driver_text(device->driver.cuda).s);
    }
    return true;
}
