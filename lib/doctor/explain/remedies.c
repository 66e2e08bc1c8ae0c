/* Writes commands for the installer that made the environment: pip, uv or conda. */
#include "doctor/explain/remedies.h"

enum {
    FIRST_WHEEL_MAJOR = 11,
    NEWEST_WHEEL_MAJOR = 13 /* whose wheels of the toolkit have no ending such as "-cu12" */
};

/* ---- Installers ---- */

const char *fatinspect_installer_of(const struct diagnosis *diagnosis, const struct package *like)
{
    like = like ? like : diagnosis->typical_package;
    if (like && !like->is_wheel)
        return "conda";
    return (like && like->is_from_uv) || (diagnosis->has_uv && !diagnosis->has_pip) ? "uv pip"
                                                                                    : "pip";
}

struct words fatinspect_install_command(const struct diagnosis *diagnosis,
                                        const struct package *like, const char *options,
                                        const char *name, const char *range)
{
    return fatinspect_words("`%s install %s%s`", fatinspect_installer_of(diagnosis, like), options,
                            fatinspect_quoted(fatinspect_words("%s%s", name, range).s).s);
}

struct words fatinspect_upgrade_command(const struct diagnosis *diagnosis,
                                        const struct package *package)
{
    return package->is_wheel
               ? fatinspect_install_command(diagnosis, package, "--upgrade ", package->name, "")
               : fatinspect_words("`conda update %s`", package->name);
}

static struct words install_again(const struct diagnosis *diagnosis, const struct package *package,
                                  const char *options, size_t version_length)
{
    return fatinspect_install_command(
        diagnosis, package, fatinspect_words("--force-reinstall --no-deps %s", options).s,
        package->name, fatinspect_words("==%.*s", (int)version_length, package->version).s);
}

struct words fatinspect_rebuild_command(const struct diagnosis *diagnosis,
                                        const struct package *package, const char *options)
{
    return install_again(diagnosis, package, options, strcspn(package->version, "+"));
}

/* The index of a build such as 2.7.0+cu118, which may be a companion of its framework. */
static const char *index_of_build(const struct package *package)
{
    const char *label = strchr(package->version, '+');
    const struct package *maker = package->framework;
    if (!maker || !fatinspect_starts_with_word(package->name, maker->known->companions))
        maker = package;
    const struct published_build *build = label && package->is_wheel ? maker->known->builds : NULL;
    for (; build && build->cuda; build++)
        if (build->index && equal(base_name(build->index), label + 1))
            return build->index;
    return NULL;
}

struct words fatinspect_reinstall_command(const struct diagnosis *diagnosis,
                                          const struct package *package)
{
    const char *index = index_of_build(package);
    struct words options = index ? fatinspect_words("--index-url %s ", index) : (struct words){""};
    return install_again(diagnosis, package, options.s, strlen(package->version));
}

struct words fatinspect_wheel_command(const struct diagnosis *diagnosis, const char *wanted)
{
    return fatinspect_install_command(diagnosis, &(struct package){.is_wheel = true}, "", wanted,
                                      "");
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

struct words fatinspect_uninstall_command(const struct diagnosis *diagnosis,
                                          const struct package *a, const struct package *b)
{
    return fatinspect_words("`%s uninstall %s%s%s`", fatinspect_installer_of(diagnosis, a), a->name,
                            b ? " " : "", b ? b->name : "");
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
    const char *installer = fatinspect_installer_of(diagnosis, like);
    bool is_for_conda = equal(installer, "conda");
    struct words first = package_with(need->name, cuda_major, is_for_conda);
    struct words command = {""};
    struct text text = text_in(command.s, sizeof command.s);
    if (!diagnosis->packages.count || !*first.s)
        return command;
    fatinspect_text_add(&text, "`%s install %s", installer, fatinspect_quoted(first.s).s);
    FOR_EACH_MISSING (other, need) {
        if (other->off_path)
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
        "Run %s, because %s requires that version.",
        fatinspect_install_command(diagnosis, package, "", package->name, pin->wanted->range).s,
        pin->package->label);
}
