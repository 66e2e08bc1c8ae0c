/* Findings about CUDA libraries that the loader cannot find, or that lack what is needed. */
#include "doctor/diagnosis.h"

/* An error about some other library is not this one's doing. */
static unsigned symptoms_of_missing(const struct diagnosis *diagnosis, const char *name)
{
    const struct error_text *told = &diagnosis->told;
    for (size_t i = 0; i < told->wanted_count; i++)
        if (equal(fatinspect_cuda_library(told->wanted[i].s), fatinspect_cuda_library(name)))
            return SYMPTOM_MISSING_LIBRARY;
    return told->wanted_count || told->wants_another ? 0 : SYMPTOM_MISSING_LIBRARY;
}

/* The number after ".so." in a name; 0 if there is none. */
static unsigned soname_major(const char *name)
{
    const char *version = version_in_name(name);
    unsigned major = 0;
    fatinspect_read_dotted(&version, &major, 1);
    return major;
}

/* NVIDIA's wheels on PyPI. Those of the toolkit dropped the ending "-cu12" with CUDA 13. */
static const struct {
    const char *start, *wheel;
    unsigned first_major;
    bool keeps_ending;
} wheels[] = {
    {"libcudart.", "cuda-runtime", 11}, {"libnvrtc", "cuda-nvrtc", 11},
    {"libcupti.", "cuda-cupti", 11},    {"libcublas.", "cublas", 11},
    {"libcublasLt.", "cublas", 11},     {"libcufft.", "cufft", 11},
    {"libcurand.", "curand", 11},       {"libcusolver.", "cusolver", 11},
    {"libcusparse.", "cusparse", 11},   {"libnpp", "npp", 11},
    {"libnvjpeg.", "nvjpeg", 11},       {"libnvJitLink.", "nvjitlink", 12},
    {"libcufile.", "cufile", 12},       {"libcusparseLt.", "cusparselt", 12, true},
    {"libcudnn", "cudnn", 11, true},    {"libnccl.", "nccl", 11, true},
};

/* What to ask pip for, to get a library for this CUDA major. Empty unless we are sure of it. */
static struct label wheel_for(const char *soname, unsigned cuda_major)
{
    enum {
        NEWEST_MAJOR = 13
    };
    struct label name;
    struct text text = text_in(name.s, sizeof name.s);
    unsigned major = soname_major(soname);
    bool is_cudnn = starts_with(soname, "libcudnn");
    if (cuda_major > NEWEST_MAJOR || (is_cudnn && major != 9 && (major != 8 || cuda_major > 12)))
        return name;
    for (size_t i = 0; i < COUNT_OF(wheels) && !text.length; i++) {
        if (!starts_with(soname, wheels[i].start) || cuda_major < wheels[i].first_major)
            continue;
        fatinspect_text_add(&text, "nvidia-%s", wheels[i].wheel);
        if (cuda_major < NEWEST_MAJOR || wheels[i].keeps_ending)
            fatinspect_text_add(&text, "-cu%u", cuda_major);
        if (is_cudnn)
            fatinspect_text_add(&text, "==%u.*", major);
    }
    return name;
}

static bool is_numbered_as_cuda(const char *name)
{
    static const char *const starts[] = {"libcudart.", "libcublas", "libnvrtc", "libnvJitLink.",
                                         "libcupti.",  "libnpp",    NULL};
    return starts_with_any(name, starts);
}

/* The CUDA major that the user of a library was built for; 0 if that is not known. */
static unsigned cuda_major_for(const struct dependency *it)
{
    if (is_numbered_as_cuda(it->name))
        return soname_major(it->name);
    const struct package *package = it->user ? it->user->package : NULL;
    if (it->user && it->user->toolkit)
        return major_of(it->user->toolkit);
    if (package && (package->main || package->runtime))
        return major_of(package->main ? package->main->toolkit : package->runtime);
    package = it->other_major ? it->other_major->package : NULL;
    return package && starts_with(it->name, "libcudnn") ? major_of(package->tag.version) : 0;
}

/* Such as "cuDNN 8". For the runtime, "CUDA 11". */
static struct words title_of(const char *name)
{
    const char *library = fatinspect_runtime_version(name) ? "CUDA" : fatinspect_cuda_library(name);
    unsigned major = soname_major(name);
    return major ? fatinspect_words("%s %u", library, major) : fatinspect_words("%s", library);
}

static void describe_other_major(const struct diagnosis *diagnosis, const struct dependency *it,
                                 struct text *text)
{
    const struct binary *other = it->other_major;
    if (!other)
        return;
    struct release release = fatinspect_release_of(diagnosis, other);
    if (other->package)
        SENTENCE(text, "What is installed is %s, from %s.", title_of(base_name(other->path)).s,
                 other->package->label);
    else
        SENTENCE(text, "What is installed is %s%s, in %s.",
                 *release.text.s ? fatinspect_cuda_library(it->name)
                                 : title_of(base_name(other->path)).s,
                 release.text.s, fatinspect_path_folder(other->shown).s);
}

static const char *path_variable_for(const char *name)
{
    return fatinspect_is_windows_name(name) ? "PATH" : "LD_LIBRARY_PATH";
}

static void advise_on_missing(const struct dependency *it, struct text *text)
{
    const struct package *package = it->user ? it->user->package : NULL;
    const struct binary *other = it->other_major;
    bool uses_pip =
        package ? package->is_wheel : other && other->package && other->package->is_wheel;
    struct label wheel = wheel_for(it->name, cuda_major_for(it));
    bool offers_build = other && package && !starts_with(package->name, "nvidia-");
    if (offers_build)
        SENTENCE(text, "Install a build of %s for %s %u.", package->product,
                 is_numbered_as_cuda(it->name) ? "CUDA" : fatinspect_cuda_library(it->name),
                 soname_major(base_name(other->path)));
    const char *lead = offers_build ? "Or install" : "Install";
    struct words command = fatinspect_words(" (`pip install '%s'`)", wheel.s);
    /* Where the runtime is of another major, so are all the others. */
    if (other && fatinspect_runtime_version(it->name))
        SENTENCE(text, "%s the libraries of %s, and put their folders on LD_LIBRARY_PATH.", lead,
                 title_of(it->name).s);
    else
        SENTENCE(text, "%s %s%s, and put its folder on %s.", lead,
                 fatinspect_runtime_version(it->name) ? "the CUDA runtime" : title_of(it->name).s,
                 uses_pip && *wheel.s ? command.s : "", path_variable_for(it->name));
    if (uses_pip && other && other->package && *wheel.s &&
        starts_with(wheel.s, other->package->name) && other->package->pinned_by)
        SENTENCE(text, "That replaces the version that %s needs.",
                 other->package->pinned_by->label);
    SENTENCE(text, "A newer driver will not help, nor will a link to another major version.");
}

/* One that only the error names, and that is there. */
static bool report_off_path(struct diagnosis *diagnosis, const struct dependency *it)
{
    struct finding_details details = {
        "missing-library",
        FATINSPECT_SEVERITY_ERROR,
        it->bundled,
        .subject = it->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis, "Put %s on %s. Installing it again will not help.",
                                 fatinspect_path_folder(it->bundled->path).s,
                                 path_variable_for(it->name)),
        .symptoms = SYMPTOM_MISSING_LIBRARY,
        .cause = CAUSE_MISSING_LIBRARY};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details,
        "The error asks for %s, which is installed, but not where the loader looks.", it->name);
}

bool fatinspect_report_missing(struct diagnosis *diagnosis, const struct dependency *it)
{
    if (!it->user && it->bundled)
        return report_off_path(diagnosis, it);
    char message[FATINSPECT_TEXT_SIZE];
    char remedy[FATINSPECT_TEXT_SIZE];
    struct text text = text_in(message, sizeof message);
    struct text advice = text_in(remedy, sizeof remedy);
    SENTENCE(&text, "%s %s (%s), which the loader cannot find.",
             it->user ? "needs" : "The error asks for", it->name,
             fatinspect_runtime_version(it->name) ? "the CUDA runtime" : title_of(it->name).s);
    if (it->off_path) {
        struct path folder = fatinspect_path_folder(it->off_path->path);
        SENTENCE(&text, "The image has one in %s, which is on none of its paths.", folder.s);
        if (it->may_come_from_python)
            SENTENCE(&text, "So it loads only into a Python that has loaded that one already.");
        else if (diagnosis->may_set_library_path)
            SENTENCE(&text, "A script that starts the container may add it.");
        SENTENCE(&advice, "Put %s on LD_LIBRARY_PATH, %s.", folder.s,
                 is_sif(diagnosis) ? "in %environment" : "with ENV in the Dockerfile");
    } else {
        describe_other_major(diagnosis, it, &text);
        advise_on_missing(it, &advice);
    }
    bool is_vital =
        !it->user || has_own_code(it->user) || fatinspect_runtime_version(it->name) || it->is_part;
    bool may_be_found =
        it->off_path && (it->may_come_from_python || diagnosis->may_set_library_path);
    struct finding_details details = {
        "missing-library",
        is_vital && !may_be_found ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_WARNING,
        it->user,
        .subject = it->name,
        .remedy = remedy,
        .symptoms = symptoms_of_missing(diagnosis, it->name),
        .cause = CAUSE_MISSING_LIBRARY,
        /* Unless the whole toolkit is of another major. */
        .only_if_cause = !is_vital && is_optional_module(it->user) &&
                         (!it->other_major || fatinspect_is_extra_library(it->name)),
        .error_if_cause = true,
    };
    return it->user ? fatinspect_diagnosis_say_it(diagnosis, details, "%s", message)
                    : fatinspect_diagnosis_add_finding(diagnosis, details, "%s", message);
}

/* nvJitLink's symbols end in the release that brought them, as in __nvJitLinkCreate_12_4. */
static struct label release_in_symbol(const char *symbol)
{
    struct label release = {""};
    const char *digits = strpbrk(symbol, "0123456789");
    unsigned major;
    unsigned minor;
    if (starts_with(symbol, "__nvJitLink") && digits &&
        fatinspect_read_dotted(&digits, &major, 1) && *digits++ == '_' &&
        fatinspect_read_dotted(&digits, &minor, 1)) {
        struct text text = text_in(release.s, sizeof release.s);
        fatinspect_text_add(&text, " %u.%u or later", major, minor);
    }
    return release;
}

/* Such as "`pip install x==1`, as torch 2.7.0 asks", if another package wants another version. */
static struct words command_to_restore(const struct package *package)
{
    if (!package || !package->pinned_by || equal(package->version, package->pinned_version))
        return (struct words){""};
    return fatinspect_words("`pip install %s==%s`, as %s asks", package->name,
                            package->pinned_version, package->pinned_by->label);
}

static struct words advice_on_lacking(const struct dependency *it)
{
    const struct package *provider = it->found->package;
    struct words restore = command_to_restore(provider);
    struct label release = release_in_symbol(it->lacks);
    if (!*restore.s)
        restore = command_to_restore(it->user->package);
    if (*restore.s)
        return fatinspect_words("Run %s.", restore.s);
    bool is_from_pip = provider && provider->is_wheel && starts_with(provider->name, "nvidia-");
    struct words command =
        fatinspect_words(": `pip install --upgrade %s`", is_from_pip ? provider->name : "");
    return fatinspect_words("Install %s%s%s%s.", *release.s ? "" : "a newer ",
                            fatinspect_cuda_library(it->name), release.s,
                            is_from_pip ? command.s : "");
}

bool fatinspect_report_lacking(struct diagnosis *diagnosis, const struct dependency *it)
{
    const struct binary *found = it->found;
    struct finding_details details = {
        "wrong-library",
        .binary = it->user,
        .subject = it->name,
        .remedy =
            DIAGNOSIS_TEXT(diagnosis, "%s A newer driver will not help.", advice_on_lacking(it).s),
        .symptoms = SYMPTOM_WRONG_LIBRARY,
        .cause = CAUSE_WRONG_LIBRARY,
        .cause_subject = found->path,
        .culprit = found->package,
        .is_named = equal(it->lacks, diagnosis->told.symbol),
        .only_if_cause = is_optional_module(it->user),
    };
    struct label release = fatinspect_release_of(diagnosis, found).text;
    return fatinspect_diagnosis_say_it(
        diagnosis, details, "needs a newer %s than the%s in %s, which lacks %.200s.",
        fatinspect_cuda_library(it->name), *release.s ? release.s : " one",
        found->package ? found->package->name : found->shown, it->lacks);
}
