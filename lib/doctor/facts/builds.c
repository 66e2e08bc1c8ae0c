/*
 * Chooses the library that a package would load, if it has one for each CUDA version (as
 * bitsandbytes does).
 */
#include "doctor/explain/remedies.h"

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
        if (is_framework((*item)->package) && has_own_code(*item) &&
            (!newest || (*item)->toolkit > newest->toolkit))
            newest = *item;
    return newest;
}

/* The newest version that the installed runtime could be of; 0 if there is none. */
static unsigned installed_runtime(const struct diagnosis *diagnosis)
{
    unsigned runtime = 0;
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY)
        if (fatinspect_runtime_version(need->name) &&
            fatinspect_installed_copy(diagnosis, need->name))
            runtime = MAX(runtime, fatinspect_runtime_version(need->name) + 999);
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

/* Such packages want the framework's exact CUDA version. Only some releases accept a near one. */
static bool check_match(struct diagnosis *diagnosis, const struct binary *nearest,
                        const struct binary *framework)
{
    const char *name = base_name(nearest->path);
    struct cuda_tag tag = fatinspect_cuda_tag(name);
    if (!tag.has_minor || !framework->toolkit || tag.version == framework->toolkit)
        return true;
    struct label wanted = fatinspect_version_text(framework->toolkit);
    bool is_named = error_mentions(diagnosis, fatinspect_path("%.*s", (int)tag.start, name).s);
    struct words first =
        tag.version < framework->toolkit
            ? fatinspect_words("Run %s. ",
                               fatinspect_upgrade_command(diagnosis, nearest->package).s)
            : (struct words){""};
    is_named |= nearest->package->nearness > FAR && diagnosis->told.is_about_gpus;
    struct finding_details details = {
        "no-matching-build",
        is_named ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_WARNING,
        nearest,
        .remedy =
            DIAGNOSIS_TEXT(diagnosis,
                           "%s%s a release of %s that has a build for CUDA %s, or a build "
                           "of %s for CUDA %s. A newer driver will not help.",
                           first.s, *first.s ? "You need" : "Install", owner_name(nearest),
                           wanted.s, framework->package->name, fatinspect_cuda_tag_text(tag).s),
        .symptoms = is_named ? ALL_SYMPTOMS : 0,
        .is_named = is_named};
    return fatinspect_diagnosis_say_it(diagnosis, details,
                                       "has builds for several CUDA versions, but none for CUDA "
                                       "%s, which %s uses. The nearest build is for CUDA %s.",
                                       wanted.s, framework->package->label,
                                       fatinspect_cuda_tag_text(tag).s);
}

bool fatinspect_choose_builds(struct diagnosis *diagnosis)
{
    const struct binary *framework = framework_file(diagnosis);
    unsigned wanted =
        framework && framework->toolkit ? framework->toolkit : installed_runtime(diagnosis);
    struct map best = {0};
    FOR_EACH (item, diagnosis->binaries) {
        struct path key =
            wanted && !diagnosis->request.pid ? variant_key(*item) : (struct path){""};
        void **slot = *key.s ? fatinspect_map_slot(&best, key.s, diagnosis->error) : NULL;
        if (slot && (!*slot || distance(*item, wanted) < distance(*slot, wanted)))
            *slot = *item;
    }
    size_t dropped = 0;
    FOR_EACH (item, diagnosis->binaries) {
        struct binary *binary = *item;
        struct package *package = binary->package;
        const struct binary *chosen = fatinspect_map_find(&best, variant_key(binary).s);
        if (!chosen || !has_gpu_code(binary) || binary->is_loaded ||
            distance(chosen, wanted) == distance(binary, wanted))
            continue;
        binary->in_use = false;
        dropped++;
        if (!framework || !package || package == framework->package || package->framework)
            continue;
        package->framework = framework->package;
        if (!check_match(diagnosis, chosen, framework))
            break;
    }
    fatinspect_map_release(&best);
    return !*diagnosis->error &&
           (!dropped ||
            fatinspect_diagnosis_unchecked(diagnosis, CODE_SYMPTOMS,
                                           "%s that packages include for other CUDA versions.",
                                           fatinspect_count_text(dropped, "alternative build").s));
}
