/*
 * Compares the versions that wheels require (Requires-Dist) with the versions that are installed.
 */
#include "doctor/explain/remedies.h"

#include <stdlib.h>

enum {
    DEEPEST_REQUIREMENT = 8
};

static bool add_release(struct diagnosis *diagnosis, struct package *package,
                        struct requirement wanted)
{
    struct requirement *copy = fatinspect_diagnosis_alloc(diagnosis, 1, sizeof wanted);
    if (!copy)
        return false;
    *copy = wanted;
    struct need need = {
        NEEDS_RELEASE,        BY_RECORD,      wanted.applies != HOLDS,          .package = package,
        .name = copy->name.s, .wanted = copy, .next_of_package = package->needs};
    return (package->needs = fatinspect_add_need(diagnosis, need)) != NULL;
}

/* Of the many extras that packages have, only those for GPUs or for NVIDIA's wheels matter. */
static bool is_worth_keeping(const struct requirement *wanted)
{
    return wanted->applies_with_extra != DOES_NOT_HOLD &&
           (!*wanted->extra.s || fatinspect_is_gpu_extra(wanted->extra.s) ||
            starts_with(wanted->name.s, "nvidia-"));
}

bool fatinspect_read_needs_of_wheel(struct diagnosis *diagnosis,
                                    const struct installed_package *wheel)
{
    static const char label[] = "Requires-Dist:";
    struct path path = fatinspect_path("%s/METADATA", fatinspect_path_folder(wheel->record).s);
    const char *lib = strstr(wheel->base, "/lib/python3.");
    lib = lib ? lib + strlen("/lib/python") : "";
    struct words python = fatinspect_words("%.*s", (int)strspn(lib, "0123456789."), lib);
    struct contents metadata;
    struct requirement wanted;
    bool ok = fatinspect_root_read(diagnosis->root, path.s, &metadata, diagnosis->error);
    char *rest = metadata.data;
    for (const char *line; ok && (line = fatinspect_next_line(&rest));)
        if (starts_with(line, label) &&
            fatinspect_read_requirement(line + strlen(label), *python.s ? python.s : NULL,
                                        &wanted) &&
            is_worth_keeping(&wanted))
            ok = add_release(diagnosis, wheel->data, wanted);
    free(metadata.data);
    return ok;
}

/* PyTorch asks for cuda-toolkit[cublas], and that extra for the wheel. We count it as PyTorch's. */
static bool take_over_extras(struct diagnosis *diagnosis, const struct need *need)
{
    struct words extras = fatinspect_words(",%s,", need->wanted->extras);
    for (const struct need *it = need->from->needs; it; it = it->next_of_package) {
        struct requirement wanted = *it->wanted;
        if (!*wanted.extra.s || !strstr(extras.s, fatinspect_words(",%s,", wanted.extra.s).s))
            continue;
        wanted.extra = need->wanted->extra;
        wanted.applies = MIN(need->wanted->applies, wanted.applies_with_extra);
        *wanted.extras = '\0'; /* so that two packages cannot hand them back and forth */
        if (!add_release(diagnosis, (struct package *)need->package, wanted))
            return false;
    }
    return true;
}

bool fatinspect_find_releases(struct diagnosis *diagnosis)
{
    struct map by_name = {0};
    /* One that an earlier package hides has no binaries; nor has one that was all overwritten. */
    for (int with_binaries = 1; with_binaries >= 0; with_binaries--)
        FOR_EACH (package, diagnosis->packages)
            if (!(*package)->is_conda_record && (*package)->has_binaries == with_binaries)
                fatinspect_diagnosis_keep_first(diagnosis, &by_name, (*package)->name, *package);
    FOR_EACH_NEED (need, diagnosis, NEEDS_RELEASE) {
        struct package *package = fatinspect_map_find(&by_name, need->name);
        need->from = package;
        if (package && *need->wanted->extras && package != need->package && !*diagnosis->error)
            take_over_extras(diagnosis, need);
        /* The framework's word counts before another package's. */
        if (!package || !starts_with(need->wanted->range, "==") || is_framework(package) ||
            (package->pin && !is_framework(need->package)) ||
            (*need->wanted->extra.s && !need->package->has_binaries))
            continue;
        package->pin = need;
        package->framework = is_framework(need->package) ? need->package : NULL;
    }
    fatinspect_map_release(&by_name);
    return !*diagnosis->error;
}

/* A framework loads only what it links, so the search does not go through one. */
static bool search_requirements(const struct package *package, size_t stamp, unsigned depth,
                                bool (*matches)(const struct package *, const void *),
                                const void *data)
{
    for (const struct need *need = package->needs; need; need = need->next_of_package) {
        struct package *other = (struct package *)need->from;
        if (!other || *need->wanted->extra.s || other->last_search == stamp)
            continue;
        other->last_search = stamp;
        if (matches(other, data) || (depth < DEEPEST_REQUIREMENT && !is_framework(other) &&
                                     search_requirements(other, stamp, depth + 1, matches, data)))
            return true;
    }
    return false;
}

bool fatinspect_requires(struct diagnosis *diagnosis, const struct package *package,
                         bool (*matches)(const struct package *other, const void *data),
                         const void *data)
{
    return search_requirements(package, ++diagnosis->searches, 0, matches, data);
}

/* A patch release changes no interface, so the range need only admit one of the installed minor. */
static bool admits_its_minor(const struct need *need)
{
    const char *pin = fatinspect_pinned_version(need->wanted);
    unsigned installed = release_of(need->from->version);
    bool admits = pin && release_of(pin) == installed;
    for (unsigned patch = 0; !pin && !admits && patch < 10; patch++)
        admits = fatinspect_version_is_in(
                     fatinspect_words("%u.%u.%u", installed / 1000, installed % 1000, patch).s,
                     need->wanted->range) == HOLDS;
    return admits;
}

/* NVIDIA's libraries serve in place of an earlier release of the same major. */
static bool is_later_minor(const struct need *need)
{
    const char *range = need->wanted->range;
    unsigned wanted = starts_with(range, "==") ? release_of(range + strlen("==")) : UINT_MAX;
    unsigned found = release_of(need->from->version);
    return found >= wanted && found / 1000 == wanted / 1000;
}

/* Extras are alternatives, such as one for each CUDA version. */
static bool is_met_by_other_extra(const struct need *need)
{
    for (const struct need *other = need->package->needs; other; other = other->next_of_package)
        if (other->from == need->from && *other->wanted->extra.s && *other->wanted->range &&
            fatinspect_version_is_in(need->from->version, other->wanted->range) == HOLDS)
            return true;
    return false;
}

bool fatinspect_judge_release(struct diagnosis *diagnosis, const struct need *need)
{
    const struct package *package = need->package;
    const struct package *from = need->from;
    if (!from || !from->has_binaries ||
        fatinspect_version_is_in(from->version, need->wanted->range) != DOES_NOT_HOLD)
        return true;
    const struct known_library *library = fatinspect_library_of_wheel(from->name);
    bool is_extension = package->links_framework && package->framework == from;
    if (library ? is_later_minor(need) : is_extension && admits_its_minor(need))
        return true;
    if (*need->wanted->extra.s && is_met_by_other_extra(need))
        return true;
    const char *pin = fatinspect_pinned_version(need->wanted);
    struct words command =
        fatinspect_install_command(diagnosis, from, "", from->name, need->wanted->range);
    struct finding_details details = fatinspect_unmet(need, "version-mismatch");
    details.binary = package->main;
    details.library = library;
    if (is_extension) {
        details.severity = FATINSPECT_SEVERITY_ERROR;
        details.symptoms = LIBRARY_SYMPTOMS;
        details.cause = CAUSE_OTHER_FRAMEWORK;
        details.remedy =
            DIAGNOSIS_TEXT(diagnosis,
                           "%s Or, if no other package needs this %s, run %s. Another driver or "
                           "CUDA toolkit will not help.",
                           fatinspect_step_to_match(diagnosis, package).s, from->name, command.s);
    } else {
        /*
         * Installations are full of such mismatches, so the error or a failed run must point to
         * this one. The packages of one product are released together, and must match in any case.
         */
        bool is_one_product = package->known->names && from->known == package->known;
        bool is_named =
            library ? fatinspect_error_names(&diagnosis->told, library)
                    : MIN(package->nearness, from->nearness) > FAR ||
                          (package->has_loaded && from->has_loaded && diagnosis->has_failed);
        details.symptoms = is_named || is_one_product ? LIBRARY_SYMPTOMS | SYMPTOM_CPU_BUILD : 0;
        details.only_if_cause =
            !is_one_product && (!library || !library->is_checked || !package->main);
        details.is_seen = is_one_product && from->has_loaded && diagnosis->run;
        details.error_if_cause = library || is_one_product;
        details.cause = is_one_product ? CAUSE_OTHER_FRAMEWORK : CAUSE_ALIKE;
        details.remedy = DIAGNOSIS_TEXT(diagnosis, "Run %s.", command.s);
    }
    return fatinspect_diagnosis_say_it(diagnosis, details, "%s %s %s, but %s is installed.",
                                       is_extension ? "was built for" : "requires", from->name,
                                       pin ? pin : need->wanted->range, from->version);
}
