/* The exact versions that wheels ask for of each other, against those that are installed. */
#include "doctor/diagnosis.h"

bool fatinspect_read_demands(struct diagnosis *diagnosis, const char *path,
                             const struct package *package)
{
    char metadata[1 << 16];
    fatinspect_root_peek(diagnosis->root, path, metadata, sizeof metadata);
    char *rest = metadata;
    struct demand demand = {.by = package};
    /* The last line may be cut. */
    for (const char *line; (line = fatinspect_next_line(&rest)) && rest;)
        if (fatinspect_read_pin(line, &demand.pin) &&
            !PUSH(diagnosis->demands, demand, diagnosis->error))
            return false;
    return true;
}

/* A package that an earlier one hides has no binaries, and so does not count. */
static bool index_wheels(struct diagnosis *diagnosis, struct map *by_name)
{
    FOR_EACH (binary, diagnosis->binaries) {
        struct package *package = (*binary)->package;
        void **slot = package && package->is_wheel
                          ? fatinspect_map_slot(by_name, package->name, diagnosis->error)
                          : NULL;
        if (slot && !*slot)
            *slot = package;
    }
    /* Nor has one whose files were all overwritten, but advice needs that one. */
    FOR_EACH (package, diagnosis->packages) {
        void **slot = fatinspect_map_slot(by_name, (*package)->name, diagnosis->error);
        if (slot && !*slot && (*package)->is_wheel)
            *slot = *package;
    }
    return !*diagnosis->error;
}

bool fatinspect_apply_demands(struct diagnosis *diagnosis)
{
    struct map by_name = {0};
    bool ok = !diagnosis->demands.count || index_wheels(diagnosis, &by_name);
    FOR_EACH (demand, diagnosis->demands) {
        struct package *package = fatinspect_map_find(&by_name, demand->pin.name.s);
        bool is_frameworks = is_framework(demand->by);
        demand->of = package;
        /* The framework's word counts before another package's. */
        if (!package || is_framework(package) || (package->pinned_by && !is_frameworks))
            continue;
        package->pinned_by = demand->by;
        package->pinned_version = demand->pin.version.s;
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

/* The C++ interface of a framework changes with each minor release. */
static bool check_framework(struct diagnosis *diagnosis, const struct demand *demand)
{
    const struct package *extension = demand->by;
    if (!extension->links_framework || extension->framework != demand->of ||
        release_of(demand->pin.version.s) == release_of(demand->of->version))
        return true;
    struct finding_details details = {
        "version-mismatch",
        FATINSPECT_SEVERITY_ERROR,
        extension->main,
        extension,
        .subject = demand->of->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis,
                                 "Install the release of %s that is for %s, or run `pip install "
                                 "%s==%s`. Another driver or CUDA toolkit will not help.",
                                 extension->name, demand->of->label, demand->of->name,
                                 demand->pin.version.s),
        .symptoms = LIBRARY_SYMPTOMS,
        .cause = CAUSE_OTHER_FRAMEWORK,
        .only_if_cause = demand->pin.is_conditional};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "It was built for %s %s, but %s is installed.", demand->of->name,
        demand->pin.version.s, demand->of->version);
}

/* Frameworks refuse a cuDNN of another major, or an older minor. The others mostly serve. */
static bool check_library(struct diagnosis *diagnosis, const struct demand *demand)
{
    uint64_t wanted = release_of(demand->pin.version.s);
    uint64_t found = release_of(demand->of->version);
    if (found >= wanted && found >> 32 == wanted >> 32)
        return true;
    bool is_cudnn = starts_with(demand->of->name, "nvidia-cudnn");
    const char *text = diagnosis->request.error_text;
    const char *library = demand->of->name + strlen("nvidia-");
    library += starts_with(library, "cuda-") ? strlen("cuda-") : 0;
    bool is_named =
        text && strcasestr(text, fatinspect_path("%.*s", (int)strcspn(library, "-"), library).s);
    struct finding_details details = {"version-mismatch",
                                      FATINSPECT_SEVERITY_WARNING,
                                      demand->by->main,
                                      demand->by,
                                      .subject = demand->of->name,
                                      .remedy =
                                          DIAGNOSIS_TEXT(diagnosis, "Run `pip install %s==%s`.",
                                                         demand->of->name, demand->pin.version.s),
                                      .symptoms = is_named ? LIBRARY_SYMPTOMS : 0,
                                      .culprit = demand->of,
                                      .only_if_cause = !is_cudnn,
                                      .error_if_cause = true};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "It asks for %s %s, but %s is installed.", demand->of->name,
        demand->pin.version.s, demand->of->version);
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
