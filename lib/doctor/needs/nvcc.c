/*
 * Finds the nvcc that a build would use, without running it. Checks its version against the
 * packages and the GPU.
 */
#include "doctor/diagnosis.h"

#include <stdlib.h>

#define HEADER_MACRO "#define CUDA_VERSION "

struct nvcc {
    struct path path;
    const char *origin; /* such as "from CUDA_HOME" */
    unsigned version;   /* 0 if it is not known */
};

/* First the one that PyTorch's extension builds take; then that on PATH, if it is another. */
struct compilers {
    struct nvcc items[2];
    size_t count;
};

/* The compiler that a wrapper script names; else empty. */
static struct path wrapped_by(const struct diagnosis *diagnosis, const char *path)
{
    char script[LONGEST_SCRIPT];
    fatinspect_root_peek(diagnosis->root, path, script, sizeof script);
    const char *text = starts_with(script, "#!") ? script : NULL;
    struct path wrapped = {""};
    for (struct path named; fatinspect_script_path(&text, &named);)
        if (ends_with(named.s, "/nvcc"))
            wrapped = named;
    return wrapped;
}

static unsigned header_version(const struct diagnosis *diagnosis, const char *compiler)
{
    struct path bin = fatinspect_path_folder(fatinspect_root_resolve(diagnosis->root, compiler).s);
    struct path header = fatinspect_path("%s/../include/cuda.h", bin.s);
    unsigned long number =
        strtoul(fatinspect_text_after(diagnosis->root, header.s, HEADER_MACRO).s, NULL, 10);
    return number < VERSION(100, 0) ? (unsigned)number : 0;
}

static unsigned version_of(const struct diagnosis *diagnosis, const char *path)
{
    unsigned version = fatinspect_banner_version(diagnosis->root, path);
    if (!version)
        version = fatinspect_banner_version(diagnosis->root, wrapped_by(diagnosis, path).s);
    return version ? version : header_version(diagnosis, path);
}

static void add_compiler(const struct diagnosis *diagnosis, struct compilers *compilers,
                         struct path path, const char *origin)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, path.s);
    bool is_known =
        compilers->count &&
        equal(real.s, fatinspect_root_resolve(diagnosis->root, compilers->items->path.s).s);
    if (*real.s && !is_known)
        compilers->items[compilers->count++] =
            (struct nvcc){path, origin, version_of(diagnosis, path.s)};
}

/* Once an environment is activated, its own programs come first. */
static struct path on_path(const struct diagnosis *diagnosis)
{
    if (diagnosis->is_image && !diagnosis->knows_variables)
        return (struct path){""};
    if (!diagnosis->is_image && diagnosis->prefix &&
        fatinspect_root_has(diagnosis->root, diagnosis->prefix, "bin/nvcc"))
        return fatinspect_path("%s/bin/nvcc", diagnosis->prefix);
    return fatinspect_diagnosis_which(diagnosis, "nvcc");
}

static void find_compilers(const struct diagnosis *diagnosis, struct compilers *compilers)
{
    static const char *const usual[] = {"/usr/local/cuda/bin/nvcc", "/usr/bin/nvcc"};
    bool by_home = fatinspect_diagnosis_variable(diagnosis, "CUDA_HOME") != NULL;
    const char *home =
        fatinspect_diagnosis_variable(diagnosis, by_home ? "CUDA_HOME" : "CUDA_PATH");
    if (home)
        add_compiler(
            diagnosis, compilers,
            fatinspect_path("%s/bin/nvcc", fatinspect_diagnosis_absolute(diagnosis, home).s),
            by_home ? "from CUDA_HOME" : "from CUDA_PATH");
    add_compiler(diagnosis, compilers, on_path(diagnosis), "on PATH");
    for (size_t i = 0; i < COUNT_OF(usual) && !home && !compilers->count; i++)
        add_compiler(diagnosis, compilers, fatinspect_path("%s", usual[i]), "in its usual place");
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
        .remedy =
            DIAGNOSIS_TEXT(diagnosis,
                           "To compile extensions, install CUDA toolkit %s, and point CUDA_HOME "
                           "and PATH at it. Or install a build of %s for CUDA %s. Code that is "
                           "already built is not affected, and a newer driver will not help.",
                           built.s, package->name, fatinspect_version_text(nvcc->version).s),
        .symptoms = is_minor ? SYMPTOM_NVCC_MINOR : SYMPTOM_NVCC_MAJOR,
        .only_if_cause = is_minor || !is_framework(package) || diagnosis->run,
        .error_if_cause = true};
    return fatinspect_diagnosis_say_it(
        diagnosis, details, "was built with CUDA %s, but the nvcc %s, %s, is CUDA %s.", built.s,
        nvcc->origin, fatinspect_root_shown(diagnosis->root, nvcc->path.s).s,
        fatinspect_version_text(nvcc->version).s);
}

static bool check_gpus(struct diagnosis *diagnosis, const struct nvcc *nvcc, const char *shown)
{
    for (size_t i = 0; nvcc->version && i < diagnosis->devices.count; i++) {
        const fatinspect_device *device = &diagnosis->devices.items[i];
        struct words remedy =
            fatinspect_words("Install CUDA toolkit %s, and point CUDA_HOME and PATH at it.",
                             fatinspect_toolkits_for(device->facts, nvcc->version).s);
        struct finding_details details = {.path = shown, .remedy = remedy.s, .only_if_cause = true};
        if (fatinspect_first_alike(diagnosis, i) == i &&
            !fatinspect_check_compiler_knows_gpu(diagnosis, details, "nvcc", nvcc->version, device))
            return false;
    }
    return true;
}

/* Extensions are compiled against a framework. Without one, any package might be meant. */
bool fatinspect_judge_nvcc(struct diagnosis *diagnosis)
{
    struct compilers compilers = {.count = 0};
    find_compilers(diagnosis, &compilers);
    bool any_framework = false;
    FOR_EACH (package, diagnosis->packages)
        any_framework |= is_framework(*package) && ((*package)->main || (*package)->runtime);
    for (size_t i = 0; i < compilers.count; i++) {
        const struct nvcc *nvcc = &compilers.items[i];
        fatinspect_fact fact = {FATINSPECT_TOPIC_COMPILER,
                                .path = fatinspect_diagnosis_shown(diagnosis, nvcc->path.s),
                                .note = nvcc->origin, .toolkit = nvcc->version};
        if (!fatinspect_diagnosis_add_fact(diagnosis, fact) ||
            !check_gpus(diagnosis, nvcc, fact.path))
            return false;
        if (i && major_of(nvcc->version) == major_of(compilers.items->version))
            continue;
        FOR_EACH (package, diagnosis->packages)
            if ((any_framework ? is_framework(*package) : !!(*package)->main) &&
                !check_compiler(diagnosis, *package, nvcc,
                                any_framework && !i ? FATINSPECT_SEVERITY_WARNING
                                                    : FATINSPECT_SEVERITY_NOTE))
                return false;
    }
    return true;
}
