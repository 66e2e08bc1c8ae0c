/*
 * Checks the compilers that programs use at run time, such as NVRTC and ptxas, against the GPU and
 * the driver.
 */
#include "doctor/explain/remedies.h"

static const struct known_library ptxas = {"ptxas", .output = WRITES_CUBINS};

/* NULL if the file is no compiler. Some have a variant, or a file of built-in functions. */
static const struct known_library *compiler_in(const struct binary *binary)
{
    const char *name = base_name(binary->path);
    const struct known_library *library =
        starts_with(name, "ptxas") ? &ptxas : fatinspect_library_named(name);
    return library && library->output && !strstr(name, "builtins") && !strstr(name, ".alt.")
               ? library
               : NULL;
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

/* libnvvm has numbers of its own, such as 4.0.0. */
static unsigned version_of(const struct diagnosis *diagnosis, const struct binary *binary)
{
    struct release release = fatinspect_release_of(diagnosis, binary);
    bool is_named =
        *release.text.s && release.parts[0] > 6 && release.parts[0] < 100 && release.parts[1] < 10;
    struct binary_place place = place_of(diagnosis, binary->source);
    return is_named ? VERSION(release.parts[0], release.parts[1])
                    : fatinspect_banner_version(place.root, place.path);
}

static const char *ptxas_variable(const struct binary *binary)
{
    return binary->package ? binary->package->known->ptxas_variable : NULL;
}

/* A file that asks it for nothing but PTX. PTX that goes on to a linker never meets the driver. */
static struct binary *user_of_ptx(struct diagnosis *diagnosis, const struct binary *binary,
                                  const struct known_library *compiler, bool *loads_modules)
{
    struct binary *user = NULL;
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY) {
        if (need->provider != binary || !need->is_linked || !need->user->in_use || *loads_modules)
            continue;
        const struct interface *interface = fatinspect_interface_of(diagnosis, need->user);
        bool takes_ptx = interface &&
                         fatinspect_interface_imports(interface, compiler->ptx_function) &&
                         !(compiler->cubin_function &&
                           fatinspect_interface_imports(interface, compiler->cubin_function));
        for (const struct need *other = need->user->needs; other; other = other->next_of_user) {
            const struct known_library *library = fatinspect_library_named(other->name);
            takes_ptx &= !library || library->output != WRITES_CUBINS;
        }
        if (!takes_ptx)
            continue;
        user = need->user;
        *loads_modules = fatinspect_interface_imports(interface, "cuModuleLoad") ||
                         fatinspect_interface_imports(interface, "cuModuleLoadData") ||
                         fatinspect_interface_imports(interface, "cuModuleLoadDataEx");
    }
    return user;
}

/* Code that the run loaded from memory names the toolkit that made it. */
static bool made_failed_code(const struct diagnosis *diagnosis, unsigned version)
{
    for (size_t i = 0; diagnosis->run && i < diagnosis->run->files.count; i++)
        if (diagnosis->run->files.items[i].failed_toolkit == version)
            return true;
    return false;
}

static bool add(struct diagnosis *diagnosis, struct binary *binary,
                const struct known_library *compiler)
{
    unsigned version = version_of(diagnosis, binary);
    fatinspect_fact fact = {FATINSPECT_TOPIC_RUNTIME_COMPILER, binary->shown,
                            binary->package ? binary->package->label : NULL, compiler->name,
                            version};
    /* Triton and JAX cannot work without their ptxas; a toolkit's may never be run. */
    struct need need = {NEEDS_COMPILER,
                        made_failed_code(diagnosis, version) ? BY_RUN : BY_NAME,
                        compiler != &ptxas || !strstr(binary->path, "-packages/"),
                        .name = compiler->name,
                        .cuda = version,
                        .provider = binary};
    if (!fatinspect_diagnosis_add_fact(diagnosis, fact))
        return false;
    return version ? fatinspect_add_need(diagnosis, need) != NULL
                   : fatinspect_diagnosis_unchecked(diagnosis, CODE_SYMPTOMS | SYMPTOM_UNKNOWN_ARCH,
                                                    "%s, whose version is not known.",
                                                    base_name(binary->path));
}

/* A package without a compiler of its own finds the toolkit's, which only a run would show. */
static bool gather_from_toolkit(struct diagnosis *diagnosis)
{
    static const char *const files[] = {"nvvm/lib64/libnvvm.so", "lib64/libnvrtc.so", "bin/ptxas"};
    if (diagnosis->run || diagnosis->request.pid ||
        !(diagnosis->told.symptoms & (SYMPTOM_PTX | SYMPTOM_UNKNOWN_ARCH)))
        return true;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct path toolkit = fatinspect_toolkit_with(diagnosis, files[i]);
        const struct known_library *kind = compiler_in(&(struct binary){files[i]});
        struct binary *found = NULL;
        bool has_own = !*toolkit.s;
        FOR_EACH (binary, diagnosis->binaries)
            has_own |= (*binary)->in_use && compiler_in(*binary) == kind;
        if (!has_own && !fatinspect_gather_binary(
                            diagnosis, fatinspect_path("%s/%s", toolkit.s, files[i]).s, &found))
            return false;
        if (found)
            found->in_use = true;
    }
    return true;
}

bool fatinspect_add_compiler_needs(struct diagnosis *diagnosis)
{
    if (!gather_from_toolkit(diagnosis))
        return false;
    for (size_t i = 0, count = diagnosis->binaries.count; i < count && !diagnosis->went_well; i++) {
        struct binary *binary = diagnosis->binaries.items[i];
        const struct known_library *compiler = binary->in_use ? compiler_in(binary) : NULL;
        const char *chosen = compiler == &ptxas && ptxas_variable(binary)
                                 ? fatinspect_diagnosis_variable(diagnosis, ptxas_variable(binary))
                                 : NULL;
        if (chosen && !fatinspect_gather_binary(
                          diagnosis, fatinspect_diagnosis_absolute(diagnosis, chosen).s, &binary))
            return false;
        if (compiler && binary && !add(diagnosis, binary, compiler))
            return false;
    }
    return true;
}

/* Triton has a second ptxas for the GPUs that its first is too old for. */
static bool is_passed_over(const struct diagnosis *diagnosis, const struct need *need,
                           const struct arch_facts *gpu)
{
    FOR_EACH_NEED (other, diagnosis, NEEDS_COMPILER)
        if (need->provider->package && other->provider->package == need->provider->package &&
            other->name == need->name && knows_gpu(other->cuda, gpu) &&
            (!knows_gpu(need->cuda, gpu) || other->cuda < need->cuda))
            return true;
    return false;
}

/* `sign` and `bound` give the CUDA versions that would serve, such as ">=" and 12.8. */
static struct words advice_for(const struct diagnosis *diagnosis, const struct need *need,
                               const char *sign, unsigned bound)
{
    const struct package *package = need->provider->package;
    bool is_least = *sign == '>';
    struct words versions = fatinspect_words("%s or %s", fatinspect_version_text(bound).s,
                                             is_least ? "later" : "earlier");
    struct label limit = fatinspect_version_text(is_least ? bound : bound + VERSION(0, 1));
    const struct intrusion *intrusion = &need->provider->intrusion;
    if (intrusion->entry)
        return fatinspect_step_off_variable(diagnosis, intrusion->through, intrusion->entry);
    if (ptxas_variable(need->provider))
        return fatinspect_words(
            "Set %s to a ptxas of CUDA %s, or install a release of %s that includes such a ptxas.",
            ptxas_variable(need->provider), versions.s, package->name);
    if (package && package->framework)
        return fatinspect_words("Install a build of %s for CUDA %s, which installs a different %s.",
                                package->framework->name, versions.s, need->name);
    if (package && major_of(bound) == major_of(need->cuda) && bound >= VERSION(12, 0) &&
        (!package->is_wheel || is_nvidias_wheel(package)))
        return fatinspect_words("Run %s.", fatinspect_install_command(
                                               diagnosis, package, "",
                                               package->is_wheel ? package->name : "cuda-version",
                                               fatinspect_words("%s%s", sign, limit.s).s)
                                               .s);
    return fatinspect_words("Install the %s of CUDA %s.", need->name, versions.s);
}

bool fatinspect_check_compiler_knows_gpu(struct diagnosis *diagnosis,
                                         struct finding_details details, const char *name,
                                         unsigned version, const fatinspect_device *device)
{
    details.code = "compiler-lacks-gpu";
    details.subject = device->target.s;
    details.symptoms |= SYMPTOM_UNKNOWN_ARCH;
    details.cause = CAUSE_NO_CODE;
    details.cause_subject = NULL;
    details.is_supplied = details.error_if_cause = true;
    return knows_gpu(version, device->facts) ||
           fatinspect_diagnosis_add_finding(
               diagnosis, details, "%s %s cannot compile for %s, which needs CUDA %s.", name,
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

static struct finding_details details_of(const struct need *need, const char *code)
{
    struct finding_details details = fatinspect_unmet(need, code);
    details.binary = need->provider;
    details.is_supplied = true;
    return details;
}

/* A program that finds its compiler too old asks for code for an older GPU, which may not load. */
static bool check_gpu(struct diagnosis *diagnosis, const struct need *need,
                      const fatinspect_device *device)
{
    const struct arch_facts *gpu = device->facts;
    if (knows_gpu(need->cuda, gpu))
        return true;
    bool is_too_new = need->cuda >= gpu->first_toolkit;
    const struct arch_facts *first_of_major = fatinspect_arch_facts(gpu->arch / 10 * 10);
    first_of_major = first_of_major ? first_of_major : gpu;
    struct words advice = is_too_new ? advice_for(diagnosis, need, "<", gpu->last_toolkit)
                                     : advice_for(diagnosis, need, ">=", gpu->first_toolkit);
    struct finding_details details = details_of(need, NULL);
    details.remedy = advice.s;
    details.symptoms =
        is_too_new || need->cuda < first_of_major->first_toolkit ? SYMPTOM_NO_IMAGE : 0;
    details.only_if_cause &= !(is_too_new && need->provider->users && compiler_in(need->provider) &&
                               compiler_in(need->provider)->output == WRITES_PTX);
    return fatinspect_check_compiler_knows_gpu(diagnosis, details, need->name, need->cuda, device);
}

/* Machine code runs on every driver of its major. PTX needs a driver as new as its compiler. */
static bool check_driver(struct diagnosis *diagnosis, const struct need *need,
                         const fatinspect_device *device)
{
    const struct known_library *compiler = compiler_in(need->provider);
    unsigned driver = MAX(device->driver.cuda, device->driver.at_most);
    unsigned ptx = fatinspect_ptx_of_cuda(need->cuda);
    bool cubins_fail = driver < fatinspect_toolkit_floor(need->cuda);
    bool ptx_fails =
        compiler && compiler->output == WRITES_PTX && ptx > fatinspect_ptx_of_cuda(driver);
    bool loads_modules = false;
    if (!driver || !(cubins_fail || ptx_fails))
        return true;
    const struct binary *user =
        ptx_fails ? user_of_ptx(diagnosis, need->provider, compiler, &loads_modules) : NULL;
    struct finding_details details = details_of(need, "compiler-too-new");
    details.driver = ptx_fails && (user || !cubins_fail) ? fatinspect_cuda_of_ptx(ptx)
                                                         : fatinspect_toolkit_floor(need->cuda);
    struct words upgrade =
        fatinspect_words(" Or upgrade to %s or later.", fatinspect_driver_text(details.driver).s);
    details.remedy =
        DIAGNOSIS_TEXT(diagnosis, "%s%s", advice_for(diagnosis, need, "<", device->driver.cuda).s,
                       can_have_driver(device, details.driver) ? upgrade.s : "");
    details.severity = loads_modules && !has_own_code(user) ? FATINSPECT_SEVERITY_ERROR
                                                            : FATINSPECT_SEVERITY_WARNING;
    details.symptoms = SYMPTOM_PTX | (cubins_fail ? SYMPTOM_BAD_IMAGE | SYMPTOM_OLD_DRIVER : 0);
    details.cause = CAUSE_OLD_DRIVER;
    details.only_if_cause &= !user;
    struct words use =
        fatinspect_words(" %s uses this compiler only to make PTX.", user ? owner_label(user) : "");
    const char *message =
        DIAGNOSIS_TEXT(diagnosis, "%s %s writes %s that %s cannot load.%s", need->name,
                       fatinspect_version_text(need->cuda).s, cubins_fail ? "code" : "PTX",
                       fatinspect_driver_text(device->driver.cuda).s, user ? use.s : "");
    details.headline = message;
    return message && fatinspect_diagnosis_add_finding(diagnosis, details, "%s", message);
}

bool fatinspect_judge_compiler(struct diagnosis *diagnosis, const struct need *need)
{
    for (size_t i = 0; i < diagnosis->devices.count; i++) {
        const fatinspect_device *device = &diagnosis->devices.items[i];
        if (fatinspect_first_alike(diagnosis, i) == i &&
            !is_passed_over(diagnosis, need, device->facts) &&
            !(check_gpu(diagnosis, need, device) && check_driver(diagnosis, need, device)))
            return false;
    }
    return true;
}
