/* Writes the advice to install a different build of a framework, or of an extension for it. */
#include "doctor/explain/remedies.h"

static bool toolkit_suits(const fatinspect_device *device, unsigned cuda)
{
    return knows_gpu(cuda, device->facts) &&
           (!device->driver.cuda || fatinspect_driver_runs_toolkit(device->driver, cuda));
}

bool fatinspect_cuda_major_suits(const struct diagnosis *diagnosis, unsigned major)
{
    FOR_EACH (device, diagnosis->devices)
        if (!toolkit_suits(device, VERSION(MIN(major, 99U), 9)))
            return false;
    return true;
}

/*
 * Lower is better. The nearest release comes first. Then comes a CUDA that is no newer than the
 * driver, and the newest of those; if the driver is not known, the CUDA that most drivers run.
 */
static uint64_t rank_of_build(const struct diagnosis *diagnosis,
                              const struct published_build *build, unsigned release)
{
    bool is_ahead = false;
    FOR_EACH (device, diagnosis->devices) {
        if (device->arch < build->oldest_arch || device->arch > build->newest_arch ||
            fatinspect_arch_is_arm_only(device->arch) || !toolkit_suits(device, build->cuda))
            return UINT64_MAX;
        is_ahead |= build->cuda > device->driver.cuda;
    }
    uint64_t distance = release < build->first_release  ? build->first_release - release
                        : release > build->last_release ? release - build->last_release
                                                        : 0;
    return distance << 32 |
           (is_ahead ? VERSION(100, 0) + build->cuda : VERSION(100, 0) - build->cuda);
}

static struct words command_for_build(const struct diagnosis *diagnosis,
                                      const struct package *package,
                                      const struct published_build *build)
{
    unsigned installed = release_of(package->version);
    unsigned release = MIN(MAX(installed, build->first_release), build->last_release);
    bool is_final = strspn(package->version, "0123456789.") == strcspn(package->version, "+");
    struct words wanted =
        release == installed && is_final
            ? fatinspect_words("%s==%.*s", package->name, (int)strcspn(package->version, "+"),
                               package->version)
            : fatinspect_words("%s==%u.%u.*", package->name, release / 1000, release % 1000);
    struct words command;
    struct text text = text_in(command.s, sizeof command.s);
    fatinspect_text_add(&text, "`%s install --force-reinstall %s",
                        fatinspect_installer_of(diagnosis, package), fatinspect_quoted(wanted.s).s);
    FOR_EACH (other, diagnosis->packages)
        if ((*other)->has_binaries &&
            fatinspect_starts_with_word((*other)->name, package->known->companions))
            fatinspect_text_add(&text, " %s", (*other)->name);
    fatinspect_text_add(&text, "%s%s`", build->index ? " --index-url " : "",
                        build->index ? build->index : "");
    return command;
}

static bool is_for_x86(const struct diagnosis *diagnosis, const struct package *package)
{
    FOR_EACH (binary, diagnosis->binaries)
        if ((*binary)->package == package && (*binary)->file && (*binary)->file->machine)
            return equal((*binary)->file->machine, "x86-64");
    return false;
}

struct words fatinspect_step_to_published_build(const struct diagnosis *diagnosis,
                                                const struct package *package)
{
    const struct published_build *best = NULL;
    uint64_t best_rank = UINT64_MAX;
    if (!package || !package->is_wheel || !diagnosis->devices.count || !package->known->builds ||
        !is_for_x86(diagnosis, package))
        return (struct words){""};
    for (const struct published_build *build = package->known->builds; build->cuda; build++) {
        uint64_t rank = rank_of_build(diagnosis, build, release_of(package->version));
        best = rank < best_rank ? build : best;
        best_rank = MIN(rank, best_rank);
    }
    /* The build that is installed would change nothing. */
    if (!best || (!(best_rank >> 32) && best->cuda == toolkit_of(package)))
        return (struct words){""};
    return fatinspect_words("Run %s. That build is for CUDA %s, and works with this GPU%s.",
                            command_for_build(diagnosis, package, best).s,
                            fatinspect_version_text(best->cuda).s,
                            diagnosis->devices.items->driver.cuda ? " and this driver" : "");
}

/* The build of the framework that is installed, with its companions, from its own index. */
static struct words step_to_same_index(const struct diagnosis *diagnosis,
                                       const struct package *framework)
{
    unsigned release = release_of(framework->version);
    for (const struct published_build *build = framework->known->builds; build->cuda; build++)
        if (build->cuda == toolkit_of(framework) && release >= build->first_release &&
            release <= build->last_release)
            return fatinspect_words("Run %s.", command_for_build(diagnosis, framework, build).s);
    return (struct words){""};
}

struct words fatinspect_step_to_match(const struct diagnosis *diagnosis,
                                      const struct package *extension)
{
    const struct package *framework = extension->framework;
    struct words step = {""};
    if (!extension->is_wheel || !framework->is_wheel)
        return fatinspect_words("Install a build of %s for %s. Use the same installer as for %s.",
                                extension->name, framework->label, framework->name);
    /* A version such as 2.7.0+cu118 is not PyPI's, and its companions must not be either. */
    if (fatinspect_starts_with_word(extension->name, framework->known->companions) &&
        (strchr(framework->version, '+') || strchr(extension->version, '+')))
        step = step_to_same_index(diagnosis, framework);
    for (const struct need *need = extension->needs; need && !*step.s; need = need->next_of_package)
        /* Its records name the framework's release, so the installer can pick the one that fits. */
        if (need->from == framework &&
            fatinspect_version_is_in(framework->version, need->wanted->range) == DOES_NOT_HOLD)
            step = fatinspect_words(
                "Run %s, which picks the release of %s for this %s.",
                fatinspect_install_command(
                    diagnosis, extension, fatinspect_words("--upgrade %s ", extension->name).s,
                    framework->name, fatinspect_words("==%s", framework->version).s)
                    .s,
                extension->name, framework->name);
    if (*step.s)
        return step;
    return fatinspect_words(
        "Run %s, which compiles the package for this %s. That needs a CUDA toolkit. Or install a "
        "wheel of %s that is made for %s.",
        fatinspect_rebuild_command(
            diagnosis, extension,
            fatinspect_words("--no-cache-dir --no-build-isolation --no-binary %s ", extension->name)
                .s)
            .s,
        framework->name, extension->name, framework->label);
}

struct words fatinspect_step_to_gpu_build(const struct diagnosis *diagnosis,
                                          const struct package *package)
{
    const struct known_package *known = package->known;
    struct words step = fatinspect_step_to_published_build(diagnosis, package);
    if (*step.s)
        return step;
    if (!package->is_wheel && known->gpu_conda)
        return fatinspect_words(
            "Run %s.", fatinspect_install_command(diagnosis, package, "", known->gpu_conda, "").s);
    if (package->is_wheel && known->gpu_wheel)
        return fatinspect_words(
            "Run %s, and then %s.", fatinspect_uninstall_command(diagnosis, package, NULL).s,
            fatinspect_install_command(diagnosis, package, "", known->gpu_wheel, "").s);
    if (package->is_wheel && known->gpu_variable)
        return fatinspect_words(
            "Run `%s %s. That needs a CUDA toolkit.", known->gpu_variable,
            fatinspect_rebuild_command(diagnosis, package, "--no-cache-dir ").s + 1);
    if (package->links_framework && package->framework->row_has_code)
        return fatinspect_step_to_match(diagnosis, package);
    return fatinspect_words("Install a build of %s for CUDA.", package->name);
}
