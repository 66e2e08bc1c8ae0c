/* The versions that wheels ask for of each other, against those that are installed. */
#include "doctor/diagnosis.h"

#include <stdlib.h>

bool fatinspect_read_demands(struct diagnosis *diagnosis, const struct installed_package *wheel)
{
    static const char label[] = "Requires-Dist:";
    struct path path = fatinspect_path("%s/METADATA", fatinspect_path_folder(wheel->record).s);
    const char *lib = strstr(wheel->base, "/lib/python3.");
    lib = lib ? lib + strlen("/lib/python") : "";
    struct words python = fatinspect_words("%.*s", (int)strspn(lib, "0123456789."), lib);
    struct contents metadata;
    struct demand demand = {.by = wheel->data};
    bool ok = fatinspect_root_read(diagnosis->root, path.s, &metadata, diagnosis->error);
    char *rest = metadata.data;
    for (const char *line; ok && (line = fatinspect_next_line(&rest));)
        if (starts_with(line, label) &&
            fatinspect_read_requirement(line + strlen(label), *python.s ? python.s : NULL,
                                        &demand.wanted) &&
            demand.wanted.applies != DOES_NOT_HOLD && *demand.wanted.range)
            ok = PUSH(diagnosis->demands, demand, diagnosis->error);
    free(metadata.data);
    return ok;
}

/* A package that an earlier one hides has no binaries, and so does not count. */
static bool index_wheels(struct diagnosis *diagnosis, struct map *by_name)
{
    FOR_EACH (binary, diagnosis->binaries) {
        struct package *package = (*binary)->package;
        if (package && package->is_wheel)
            fatinspect_diagnosis_keep_first(diagnosis, by_name, package->name, package);
    }
    /* Nor has one whose files were all overwritten, but advice needs that one. */
    FOR_EACH (package, diagnosis->packages)
        if ((*package)->is_wheel)
            fatinspect_diagnosis_keep_first(diagnosis, by_name, (*package)->name, *package);
    return !*diagnosis->error;
}

bool fatinspect_apply_demands(struct diagnosis *diagnosis)
{
    struct map by_name = {0};
    bool ok = !diagnosis->demands.count || index_wheels(diagnosis, &by_name);
    FOR_EACH (demand, diagnosis->demands) {
        struct package *package = fatinspect_map_find(&by_name, demand->wanted.name.s);
        bool is_frameworks = is_framework(demand->by);
        demand->of = package;
        /* The framework's word counts before another package's. */
        const char *pin = fatinspect_pinned_version(&demand->wanted);
        if (!package || !pin || is_framework(package) || (package->pinned_by && !is_frameworks))
            continue;
        package->pinned_by = demand->by;
        package->pinned_version = pin;
        package->framework = is_frameworks ? demand->by : NULL;
    }
    fatinspect_map_release(&by_name);
    return ok;
}

/* The major and minor of a version, as a number that can be compared. */
static uint64_t release_of(const char *version)
{
    unsigned parts[2] = {0};
    fatinspect_read_dotted(&version, parts, 2);
    return (uint64_t)parts[0] << 32 | parts[1];
}

static bool is_out_of_range(const struct demand *demand)
{
    return fatinspect_version_is_in(demand->of->version, demand->wanted.range) == DOES_NOT_HOLD;
}

/* The version, or else the range. */
static const char *wanted_text(const struct demand *demand)
{
    const char *pin = fatinspect_pinned_version(&demand->wanted);
    return pin ? pin : demand->wanted.range;
}

static struct words pip_command(const struct demand *demand)
{
    const char *quote = fatinspect_pinned_version(&demand->wanted) ? "" : "'";
    return fatinspect_words("`pip install %s%s%s%s`", quote, demand->of->name, demand->wanted.range,
                            quote);
}

/* The C++ interface of a framework changes with each minor release. */
static bool check_framework(struct diagnosis *diagnosis, const struct demand *demand)
{
    const struct package *extension = demand->by;
    const char *pin = fatinspect_pinned_version(&demand->wanted);
    if (!extension->links_framework || extension->framework != demand->of ||
        (pin ? release_of(pin) == release_of(demand->of->version) : !is_out_of_range(demand)))
        return true;
    struct finding_details details = {
        "version-mismatch",
        FATINSPECT_SEVERITY_ERROR,
        extension->main,
        extension,
        .subject = demand->of->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis,
                                 "Install the release of %s that is for %s, or run %s. "
                                 "Another driver or CUDA toolkit will not help.",
                                 extension->name, demand->of->label, pip_command(demand).s),
        .symptoms = LIBRARY_SYMPTOMS,
        .cause = CAUSE_OTHER_FRAMEWORK,
        .only_if_cause = !pin || demand->wanted.applies != HOLDS};
    return fatinspect_diagnosis_say_it(diagnosis, details,
                                       "was built for %s %s, but %s is installed.",
                                       demand->of->name, wanted_text(demand), demand->of->version);
}

/* Frameworks refuse a cuDNN of another major, or an older minor. The others mostly serve. */
static bool check_library(struct diagnosis *diagnosis, const struct demand *demand)
{
    const char *pin = fatinspect_pinned_version(&demand->wanted);
    uint64_t wanted = pin ? release_of(pin) : 0;
    uint64_t found = release_of(demand->of->version);
    if (pin ? found >= wanted && found >> 32 == wanted >> 32 : !is_out_of_range(demand))
        return true;
    bool is_cudnn = starts_with(demand->of->name, "nvidia-cudnn");
    const char *text = diagnosis->request.error_text;
    const char *library = demand->of->name + strlen("nvidia-");
    library += starts_with(library, "cuda-") ? strlen("cuda-") : 0;
    bool is_named =
        text && strcasestr(text, fatinspect_path("%.*s", (int)strcspn(library, "-"), library).s);
    struct finding_details details = {
        "version-mismatch",
        .binary = demand->by->main,
        .package = demand->by,
        .subject = demand->of->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis, "Run %s.", pip_command(demand).s),
        .symptoms = is_named ? LIBRARY_SYMPTOMS : 0,
        .culprit = demand->of,
        .only_if_cause = !is_cudnn,
        .error_if_cause = true};
    return fatinspect_diagnosis_say_it(diagnosis, details, "asks for %s %s, but %s is installed.",
                                       demand->of->name, wanted_text(demand), demand->of->version);
}

bool fatinspect_judge_demands(struct diagnosis *diagnosis)
{
    FOR_EACH (demand, diagnosis->demands) {
        if (!demand->of)
            continue;
        bool is_library = starts_with(demand->of->name, "nvidia-") && demand->by->main;
        if (!(is_library ? check_library(diagnosis, demand) : check_framework(diagnosis, demand)))
            return false;
    }
    return true;
}
