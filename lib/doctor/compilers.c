/* The compilers that programs run as they go, held against the GPU and the driver. */
#include "doctor/diagnosis.h"

#include <stdlib.h>

enum compiler_kind {
    NVRTC,
    NVJITLINK,
    PTXAS,
    NO_COMPILER
};

static const char *const kind_names[] = {"NVRTC", "nvJitLink", "ptxas"};

struct compiler {
    const struct binary *binary;
    enum compiler_kind kind;
    unsigned version;
};

struct compiler_list {
    ARRAY(struct compiler) all;
};

static enum compiler_kind kind_of(const struct binary *binary)
{
    const char *name = base_name(binary->path);
    if (starts_with(name, "ptxas"))
        return PTXAS;
    if (!fatinspect_cuda_library(name) || strstr(name, "builtins") || strstr(name, ".alt."))
        return NO_COMPILER;
    return strstr(name, "nvrtc") ? NVRTC : strstr(name, "nvJitLink") ? NVJITLINK : NO_COMPILER;
}

unsigned fatinspect_banner_version(const struct root *root, const char *path)
{
    struct label banner = fatinspect_text_after(root, path, "Cuda compilation tools, release ");
    const char *digits = banner.s;
    unsigned parts[2] = {0};
    bool is_version =
        fatinspect_read_dotted(&digits, parts, 2) == 2 && parts[0] < 100 && parts[1] < 10;
    return is_version ? VERSION(parts[0], parts[1]) : 0;
}

static unsigned version_of(const struct diagnosis *diagnosis, const struct binary *binary)
{
    struct release release = fatinspect_release_of(diagnosis, binary);
    bool is_named = *release.text.s && release.parts[0] < 100 && release.parts[1] < 10;
    struct binary_place place = place_of(diagnosis, binary->source);
    return is_named ? VERSION(release.parts[0], release.parts[1])
                    : fatinspect_banner_version(place.root, place.path);
}

static bool is_tritons(const struct binary *binary)
{
    return binary->package && strstr(binary->package->name, "triton");
}

static bool add(struct diagnosis *diagnosis, struct compiler_list *list,
                const struct binary *binary, enum compiler_kind kind)
{
    struct compiler compiler = {binary, kind, version_of(diagnosis, binary)};
    fatinspect_fact fact = {FATINSPECT_TOPIC_RUNTIME_COMPILER, binary->shown,
                            binary->package ? binary->package->label : NULL, kind_names[kind],
                            compiler.version};
    if (!fatinspect_diagnosis_add_fact(diagnosis, fact))
        return false;
    return compiler.version
               ? PUSH(list->all, compiler, diagnosis->error)
               : fatinspect_diagnosis_unchecked(diagnosis, CODE_SYMPTOMS | SYMPTOM_UNKNOWN_ARCH,
                                                "%s, whose version is not known.",
                                                base_name(binary->path));
}

static bool find_all(struct diagnosis *diagnosis, struct compiler_list *list)
{
    const char *path = fatinspect_diagnosis_variable(diagnosis, "TRITON_PTXAS_PATH");
    struct binary *chosen = NULL;
    if (path && !fatinspect_gather_binary(
                    diagnosis, fatinspect_diagnosis_absolute(diagnosis, path).s, &chosen))
        return false;
    FOR_EACH (item, diagnosis->binaries) {
        bool is_chosen = chosen && *item == chosen;
        enum compiler_kind kind = is_chosen ? PTXAS : kind_of(*item);
        bool is_used = is_chosen || ((*item)->in_use && !(chosen && is_tritons(*item)));
        if (kind != NO_COMPILER && is_used && !add(diagnosis, list, *item, kind))
            return false;
    }
    return true;
}

static bool knows_gpu(unsigned version, const struct arch_facts *gpu)
{
    return !gpu || (version >= gpu->first_toolkit &&
                    (!gpu->last_toolkit || major_of(version) <= major_of(gpu->last_toolkit)));
}

/* Triton has a second ptxas for the GPUs that its first is too old for. */
static bool is_passed_over(const struct compiler_list *list, const struct compiler *compiler,
                           const struct arch_facts *gpu)
{
    FOR_EACH (other, list->all)
        if (compiler->binary->package && other->binary->package == compiler->binary->package &&
            other->kind == compiler->kind && knows_gpu(other->version, gpu) &&
            (!knows_gpu(compiler->version, gpu) || other->version < compiler->version))
            return true;
    return false;
}

/* Triton and JAX cannot work without their ptxas; a toolkit's may never be run. */
static bool is_bundled_ptxas(const struct compiler *compiler)
{
    return compiler->kind == PTXAS && strstr(compiler->binary->path, "-packages/");
}

static struct words advice_for(const struct compiler *compiler, const char *versions)
{
    const struct package *package = compiler->binary->package;
    if (is_tritons(compiler->binary))
        return fatinspect_words("Set TRITON_PTXAS_PATH to a ptxas of CUDA %s, or install a release "
                                "of %s that has one. Until then, leave torch.compile off.",
                                versions, package->name);
    if (package && package->framework)
        return fatinspect_words("Install a build of %s for CUDA %s, which brings another %s.",
                                package->framework->name, versions, kind_names[compiler->kind]);
    return fatinspect_words("Install the %s of CUDA %s.", kind_names[compiler->kind], versions);
}

bool fatinspect_check_compiler_knows_gpu(struct diagnosis *diagnosis,
                                         struct finding_details details, const char *name,
                                         unsigned version, const fatinspect_device *device)
{
    details.code = "compiler-lacks-gpu";
    details.subject = device->target.s;
    details.symptoms = SYMPTOM_UNKNOWN_ARCH;
    details.cause = CAUSE_NO_CODE;
    details.is_supplied = details.error_if_cause = true;
    return knows_gpu(version, device->facts) ||
           fatinspect_diagnosis_add_finding(
               diagnosis, details, "%s %s cannot compile for %s, which takes CUDA %s.", name,
               fatinspect_version_text(version).s, fatinspect_device_text(device).s,
               fatinspect_toolkits_for(device->facts, version).s);
}

struct label fatinspect_toolkits_for(const struct arch_facts *gpu, unsigned version)
{
    struct label label;
    struct text text = text_in(label.s, sizeof label.s);
    bool is_too_old = gpu && version < gpu->first_toolkit;
    if (gpu)
        fatinspect_text_add(
            &text, "%s or %s",
            fatinspect_version_text(is_too_old ? gpu->first_toolkit : gpu->last_toolkit).s,
            is_too_old ? "later" : "earlier");
    return label;
}

/* A program that finds NVRTC too old for the GPU mostly asks it for PTX of an older one. */
static bool check_gpu(struct diagnosis *diagnosis, const struct compiler *compiler,
                      const fatinspect_device *device)
{
    struct words advice =
        advice_for(compiler, fatinspect_toolkits_for(device->facts, compiler->version).s);
    bool is_too_new = device->facts && compiler->version >= device->facts->first_toolkit;
    struct finding_details details = {
        .binary = compiler->binary,
        .remedy = advice.s,
        .only_if_cause = !is_bundled_ptxas(compiler) &&
                         !(is_too_new && compiler->kind == NVRTC && compiler->binary->users)};
    return fatinspect_check_compiler_knows_gpu(diagnosis, details, kind_names[compiler->kind],
                                               compiler->version, device);
}

static struct words advice_on_driver(const struct compiler *compiler,
                                     const fatinspect_device *device, unsigned needed)
{
    const struct package *package = compiler->binary->package;
    unsigned driver = device->driver.cuda;
    struct words advice;
    struct text text = text_in(advice.s, sizeof advice.s);
    struct words versions = fatinspect_words("%s or earlier", fatinspect_version_text(driver).s);
    bool can_pin = package && !package->framework && !is_tritons(compiler->binary) &&
                   major_of(driver) == major_of(compiler->version) && driver >= VERSION(12, 0);
    if (can_pin && !package->is_wheel)
        SENTENCE(&text, "Run `conda install 'cuda-version<=%s'`.",
                 fatinspect_version_text(driver).s);
    else if (can_pin && starts_with(package->name, "nvidia-"))
        SENTENCE(&text, "Run `pip install '%s<%s'`.", package->name,
                 fatinspect_version_text(driver + VERSION(0, 1)).s);
    else
        SENTENCE(&text, "%s", advice_for(compiler, versions.s).s);
    if (can_have_driver(device, needed))
        SENTENCE(&text, "Or upgrade to %s or later.", fatinspect_driver_text(needed).s);
    return advice;
}

/* Machine code runs on every driver of its major. PTX needs a driver as new as its compiler. */
static bool check_driver(struct diagnosis *diagnosis, const struct compiler *compiler,
                         const fatinspect_device *device)
{
    unsigned driver = MAX(device->driver.cuda, device->driver.at_most);
    unsigned ptx = fatinspect_ptx_of_cuda(compiler->version);
    bool cubins_fail = driver < fatinspect_toolkit_floor(compiler->version);
    bool ptx_fails = compiler->kind == NVRTC && ptx > fatinspect_ptx_of_cuda(driver);
    if (!driver || !(cubins_fail || ptx_fails))
        return true;
    const struct binary *user = ptx_fails ? compiler->binary->ptx_user : NULL;
    unsigned needed = ptx_fails && (user || !cubins_fail)
                          ? fatinspect_cuda_of_ptx(ptx)
                          : fatinspect_toolkit_floor(compiler->version);
    struct words advice = advice_on_driver(compiler, device, needed);
    struct finding_details details = {
        "compiler-too-new",
        user && user->loads_modules && !has_own_code(user) ? FATINSPECT_SEVERITY_ERROR
                                                           : FATINSPECT_SEVERITY_WARNING,
        compiler->binary,
        .subject = kind_names[compiler->kind],
        .remedy = advice.s,
        .symptoms = SYMPTOM_PTX | (cubins_fail ? SYMPTOM_BAD_IMAGE | SYMPTOM_OLD_DRIVER : 0),
        .cause = CAUSE_OLD_DRIVER,
        .cause_subject = DIAGNOSIS_TEXT(diagnosis, "%u", needed),
        .is_supplied = true,
        .only_if_cause = !user && !is_bundled_ptxas(compiler),
        .error_if_cause = true};
    struct words use =
        fatinspect_words(" %s asks it for nothing but PTX.", user ? owner_label(user) : "");
    const char *message = DIAGNOSIS_TEXT(
        diagnosis, "%s %s writes %s that %s cannot load.%s", kind_names[compiler->kind],
        fatinspect_version_text(compiler->version).s, cubins_fail ? "code" : "PTX",
        fatinspect_driver_text(device->driver.cuda).s, user ? use.s : "");
    details.headline = message;
    return message && fatinspect_diagnosis_add_finding(diagnosis, details, "%s", message);
}

bool fatinspect_judge_compilers(struct diagnosis *diagnosis)
{
    struct compiler_list list = {0};
    bool ok = find_all(diagnosis, &list);
    FOR_EACH (compiler, list.all) {
        for (size_t i = 0; ok && i < diagnosis->devices.count; i++) {
            const fatinspect_device *device = &diagnosis->devices.items[i];
            if (fatinspect_first_alike(diagnosis, i) == i &&
                !is_passed_over(&list, compiler, device->facts))
                ok = check_gpu(diagnosis, compiler, device) &&
                     check_driver(diagnosis, compiler, device);
        }
    }
    free(list.all.items);
    return ok;
}
