/* Reports packages that are installed without GPU support: a CPU build, or a missing extra. */
#include "doctor/explain/remedies.h"

bool fatinspect_add_gpu_build_needs(struct diagnosis *diagnosis)
{
    bool any_code = false;
    FOR_EACH (binary, diagnosis->binaries)
        any_code |= has_own_code(*binary) && !is_nvidia_library(*binary);
    FOR_EACH (item, diagnosis->packages) {
        const struct package *package = *item;
        bool is_meant = package->known->is_for_gpus;
        /* Beside a package that has GPU code, one for the CPU is mostly a choice. */
        struct need need = {NEEDS_GPU_BUILD, BY_NAME, !is_meant || any_code, .package = package,
                            .name = package->name};
        if ((is_meant || package->nearness >= NAMED) && !package->is_overwritten &&
            !fatinspect_add_need(diagnosis, need))
            return false;
    }
    return true;
}

/* The first package of an extra that is not installed, or NULL. */
static const struct need *lack_in(const struct package *package, const char *extra)
{
    const struct need *lack = NULL;
    for (const struct need *need = package->needs; need; need = need->next_of_package)
        if (equal(need->wanted->extra.s, extra) && !need->from)
            lack = need;
    return lack;
}

/* Lower is better: one whose name has a CUDA major, the major that is installed, a newer one. */
static unsigned rank_of_extra(const struct diagnosis *diagnosis, const struct need *lack)
{
    const char *extra = lack->wanted->extra.s;
    unsigned named = major_of(fatinspect_cuda_tag(extra).version);
    unsigned major = named ? named : major_of(fatinspect_cuda_tag(lack->name).version);
    bool is_installed = false;
    bool knows_driver = diagnosis->devices.count && diagnosis->devices.items->driver.cuda;
    FOR_EACH (package, diagnosis->packages)
        is_installed |= major && major_of((*package)->tag.version) == major;
    if (major && !fatinspect_cuda_major_suits(diagnosis, major))
        return UINT_MAX;
    unsigned age = knows_driver ? 99 - MIN(major, 99U) : MIN(major, 99U);
    return ((!named * 2U + !is_installed) * 100 + age) * 100 + (unsigned)strlen(extra);
}

/* What the best extra for GPUs lacks. NULL if there is none, or if one of them is installed. */
static const struct need *missing_extra(const struct diagnosis *diagnosis,
                                        const struct package *package)
{
    const struct need *best = NULL;
    for (const struct need *need = package->needs; need; need = need->next_of_package) {
        const char *extra = need->wanted->extra.s;
        if (!fatinspect_is_gpu_extra(extra))
            continue;
        const struct need *lack = lack_in(package, extra);
        /* An old name of an extra may be left that asks for nothing new. */
        if (!lack && (need->from->main || fatinspect_cuda_tag(need->name).version))
            return NULL;
        if (lack &&
            rank_of_extra(diagnosis, lack) < (best ? rank_of_extra(diagnosis, best) : UINT_MAX))
            best = lack;
    }
    return best;
}

static struct finding_details cpu_build(struct diagnosis *diagnosis, struct finding_details details,
                                        const struct package *package)
{
    details.code = "cpu-build";
    details.cause = CAUSE_CPU_BUILD;
    details.cause_subject = package->name;
    details.symptoms |= SYMPTOM_CPU_BUILD;
    details.remedy = DIAGNOSIS_TEXT(diagnosis, "%s A newer driver will not help.",
                                    fatinspect_step_to_gpu_build(diagnosis, package).s);
    return details;
}

bool fatinspect_report_cpu_framework(struct diagnosis *diagnosis, const struct need *need,
                                     struct finding_details details)
{
    return fatinspect_diagnosis_say_it(
        diagnosis, cpu_build(diagnosis, details, need->from),
        "was built for GPUs, but %s is a build for the CPU, which lacks %.200s.", need->from->label,
        need->lacks);
}

static bool has_extras_in_its_row(const struct diagnosis *diagnosis, const struct package *package)
{
    FOR_EACH_OF_PRODUCT (other, package)
        if (missing_extra(diagnosis, other))
            return true;
    return false;
}

/* Such a package may compile its kernels as it runs. */
static bool uses_cuda(const struct diagnosis *diagnosis, const struct package *package)
{
    FOR_EACH_NEED (need, diagnosis, NEEDS_LIBRARY)
        if (need->package == package && fatinspect_library_named(need->name))
            return true;
    return package->tag.version || is_nvidias_wheel(package) ||
           starts_with(package->name, "cuda-") || package->known->ptxas_variable;
}

bool fatinspect_judge_gpu_build(struct diagnosis *diagnosis, const struct need *need)
{
    const struct package *package = need->package;
    const struct need *lack = missing_extra(diagnosis, package);
    struct finding_details details = cpu_build(diagnosis, fatinspect_unmet(need, NULL), package);
    details.subject = NULL;
    details.is_seen = diagnosis->run && package->known->is_for_gpus && !package->row_has_code;
    details.severity = need->is_optional ? FATINSPECT_SEVERITY_WARNING : FATINSPECT_SEVERITY_ERROR;
    if (lack) {
        /* With GPU code of its own, it can also use the libraries of a toolkit. */
        details.code = "missing-extra";
        details.symptoms = package->row_has_code ? SYMPTOM_MISSING_LIBRARY : SYMPTOM_CPU_BUILD;
        details.only_if_cause |= package->row_has_code;
        details.error_if_cause = !package->row_has_code;
        details.remedy =
            DIAGNOSIS_TEXT(diagnosis, "Run %s.",
                           fatinspect_extra_command(diagnosis, package, lack->wanted->extra.s).s);
        return (package->row_has_code && (!package->nearness || diagnosis->told.symptoms)) ||
               fatinspect_diagnosis_say_it(
                   diagnosis, details,
                   "is installed without its extra for GPUs, [%s], so %s is missing.",
                   lack->wanted->extra.s, lack->name);
    }
    /* Any package may speak of GPUs. One that we do not know must be an extension, or the source.
     */
    bool is_suspect = package->known->is_for_gpus || package->links_framework || package->raiser;
    if (package->row_has_code || !package->has_binaries || !is_suspect ||
        uses_cuda(diagnosis, package) || has_extras_in_its_row(diagnosis, package))
        return true;
    details.binary = package->raiser;
    details.error_if_cause = package->known->is_for_gpus || package->links_framework;
    return fatinspect_diagnosis_say_it(
        diagnosis, details,
        "is a build for the CPU: none of its files has code for "
        "NVIDIA's GPUs.%s",
        package->raiser ? " The error's text comes from this package." : "");
}
