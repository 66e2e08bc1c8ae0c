#include "doctor/explain/remedies.h"

enum {
    FIRST_WHEEL_MAJOR = 11,
    NEWEST_WHEEL_MAJOR = 13 /* whose wheels of the toolkit have no ending such as "-cu12" */
};

/* ---- Installers ---- */

static const char *installer_of(const struct diagnosis *diagnosis, const struct package *like)
{
    for (size_t i = 0; !like && i < diagnosis->packages.count; i++)
        like = diagnosis->packages.items[i]->has_binaries ? diagnosis->packages.items[i] : NULL;
    return like && !like->is_wheel ? "conda" : like && like->is_from_uv ? "uv pip" : "pip";
}

struct words fatinspect_install_command(const struct diagnosis *diagnosis,
                                        const struct package *like, const char *options,
                                        const char *name, const char *range)
{
    return fatinspect_words("`%s install %s%s`", installer_of(diagnosis, like), options,
                            fatinspect_quoted(fatinspect_words("%s%s", name, range).s).s);
}

struct words fatinspect_upgrade_command(const struct diagnosis *diagnosis,
                                        const struct package *package)
{
    return package->is_wheel
               ? fatinspect_install_command(diagnosis, package, "--upgrade ", package->name, "")
               : fatinspect_words("`conda update %s`", package->name);
}

struct words fatinspect_reinstall_command(const struct diagnosis *diagnosis,
                                          const struct package *package, const char *options)
{
    return fatinspect_install_command(
        diagnosis, package, fatinspect_words("--force-reinstall --no-deps %s", options).s,
        package->name,
        fatinspect_words("==%.*s", (int)strcspn(package->version, "+"), package->version).s);
}

struct words fatinspect_extra_command(const struct diagnosis *diagnosis,
                                      const struct package *package, const char *extra)
{
    if (!package->is_wheel && package->known->gpu_conda)
        return fatinspect_install_command(diagnosis, package, "", package->known->gpu_conda, "");
    /* Only pip knows extras. */
    struct package wheel = {.is_wheel = true, .is_from_uv = package->is_from_uv};
    return fatinspect_install_command(diagnosis, &wheel, "", package->name,
                                      fatinspect_words("[%s]", extra).s);
}

struct words fatinspect_uninstall_command(const struct package *a, const struct package *b)
{
    return fatinspect_words("`%s uninstall %s%s%s`", installer_of(NULL, a), a->name, b ? " " : "",
                            b ? b->name : "");
}

/* ---- NVIDIA's libraries ---- */

const struct known_library *fatinspect_library_of_wheel(const char *name)
{
    const struct known_library *library;
    for (size_t i = 0; (library = fatinspect_known_library(i)); i++) {
        const char *rest = library->wheel && starts_with(name, library->wheel)
                               ? name + strlen(library->wheel)
                               : NULL;
        if (rest && (!*rest || (starts_with(rest, "-cu") && is_digit(rest[3]))))
            break;
    }
    return library;
}

/* What to ask an installer for, to get a library for this CUDA major. Empty unless we are sure. */
static struct words package_with(const char *name, unsigned cuda_major, bool is_for_conda)
{
    const struct known_library *library = fatinspect_library_named(name);
    unsigned major = soname_major(name);
    bool is_versioned = library && library->wheel_majors && major;
    struct words range = is_versioned ? fatinspect_words("==%u.*", major) : (struct words){""};
    if (!library || cuda_major > NEWEST_WHEEL_MAJOR || fatinspect_is_windows_name(name) ||
        cuda_major < MAX(library->first_wheel, (unsigned)FIRST_WHEEL_MAJOR))
        return (struct words){""};
    if (is_for_conda && cuda_major == FIRST_WHEEL_MAJOR && !library->is_extra)
        return (struct words){"cudatoolkit"};
    if (is_for_conda)
        return library->conda ? fatinspect_words("%s%s", library->conda, range.s)
                              : (struct words){""};
    if (!library->wheel || (is_versioned && (major > 31 || !(library->wheel_majors >> major & 1))))
        return (struct words){""};
    return cuda_major < NEWEST_WHEEL_MAJOR || library->is_extra
               ? fatinspect_words("%s-cu%u%s", library->wheel, cuda_major, range.s)
               : fatinspect_words("%s%s", library->wheel, range.s);
}

struct words fatinspect_library_command(const struct diagnosis *diagnosis,
                                        const struct package *like, const struct need *need,
                                        unsigned cuda_major)
{
    const char *installer = installer_of(diagnosis, like);
    bool is_for_conda = equal(installer, "conda");
    struct words first = package_with(need->name, cuda_major, is_for_conda);
    struct words command = {""};
    struct text text = text_in(command.s, sizeof command.s);
    if (!diagnosis->packages.count || !*first.s)
        return command;
    fatinspect_text_add(&text, "`%s install %s", installer, fatinspect_quoted(first.s).s);
    FOR_EACH_NEED (other, diagnosis, NEEDS_LIBRARY) {
        if (!goes_with(other, need) || other->off_path)
            continue;
        struct words more = package_with(other->name, cuda_major, is_for_conda);
        if (*more.s && !strstr(command.s, more.s))
            fatinspect_text_add(&text, " %s", fatinspect_quoted(more.s).s);
    }
    if (is_for_conda)
        fatinspect_text_add(&text, " cuda-version=%u", cuda_major);
    fatinspect_text_add(&text, "`");
    return command;
}

struct words fatinspect_step_to_restore(const struct diagnosis *diagnosis,
                                        const struct package *package)
{
    const struct need *pin = package ? package->pin : NULL;
    if (!pin || fatinspect_version_is_in(package->version, pin->wanted->range) != DOES_NOT_HOLD)
        return (struct words){""};
    return fatinspect_words(
        "Run %s, as %s asks.",
        fatinspect_install_command(diagnosis, package, "", package->name, pin->wanted->range).s,
        pin->package->label);
}

/* ---- Frameworks ---- */

static bool toolkit_suits(const fatinspect_device *device, unsigned cuda)
{
    const struct arch_facts *gpu = device->facts;
    return (!gpu || (cuda >= gpu->first_toolkit &&
                     (!gpu->last_toolkit || major_of(cuda) <= major_of(gpu->last_toolkit)))) &&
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
    fatinspect_text_add(&text, "`%s install --force-reinstall %s", installer_of(diagnosis, package),
                        fatinspect_quoted(wanted.s).s);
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
            return equal((*binary)->file->machine, "x86_64");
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
    return fatinspect_words("Run %s. That build, for CUDA %s, suits this GPU%s.",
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
        return fatinspect_words("Install a build of %s for %s, with the installer that brought %s.",
                                extension->name, framework->label, framework->name);
    if (fatinspect_starts_with_word(extension->name, framework->known->companions))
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
        "Run %s, which builds it for this %s and needs a CUDA toolkit. Or install a wheel of %s "
        "that is made for %s.",
        fatinspect_reinstall_command(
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
            "Run %s, and then %s.", fatinspect_uninstall_command(package, NULL).s,
            fatinspect_install_command(diagnosis, package, "", known->gpu_wheel, "").s);
    if (package->is_wheel && known->gpu_variable)
        return fatinspect_words(
            "Run `%s %s, which needs a CUDA toolkit.", known->gpu_variable,
            fatinspect_reinstall_command(diagnosis, package, "--no-cache-dir ").s + 1);
    if (package->links_framework && package->framework->row_has_code)
        return fatinspect_step_to_match(diagnosis, package);
    return fatinspect_words("Install a build of %s for CUDA.", package->name);
}
