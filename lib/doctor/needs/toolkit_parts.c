/*
 * Reports missing files of the CUDA toolkit that programs use at run time, such as nvcc. Libraries
 * are handled in missing.c.
 */
#include "doctor/explain/remedies.h"

static const struct toolkit_part {
    const char *word;    /* that an error has for it */
    const char *file;    /* within a toolkit */
    const char *setting; /* that leads programs to a toolkit, without that folder */
    const char *wheel;   /* that has it for CUDA 11 and 12, without its ending; or NULL */
    bool is_told_early;  /* the log names it only before the error that its absence causes */
} parts[] = {
    {"libdevice", "nvvm/libdevice/libdevice.10.bc",
     "XLA_FLAGS=--xla_gpu_cuda_data_dir=", "nvidia-cuda-nvcc", true},
    {"ptxas", "bin/ptxas", "PATH=$PATH:", "nvidia-cuda-nvcc"},
    {"nvcc", "bin/nvcc", "CUDA_HOME="},
    {"CUDA_HOME", "bin/nvcc", "CUDA_HOME="},
    {"cuda_fp16.h", "include/cuda_fp16.h", "CUDA_PATH=", "nvidia-cuda-runtime"},
    {"cuda_runtime.h", "include/cuda_runtime.h", "CUDA_HOME="},
};

struct path fatinspect_toolkit_with(const struct diagnosis *diagnosis, const char *file)
{
    static const char *const wheels[] = {"nvidia/cuda_nvcc", "nvidia/cuda_runtime", "nvidia/cu13"};
    const char *named = fatinspect_diagnosis_variable(diagnosis, "CUDA_HOME");
    named = named ? named : fatinspect_diagnosis_variable(diagnosis, "CUDA_PATH");
    FOR_EACH (site, diagnosis->sites)
        for (size_t i = 0; i < COUNT_OF(wheels); i++) {
            struct path folder = fatinspect_path("%s/%s", *site, wheels[i]);
            if (fatinspect_root_has(diagnosis->root, folder.s, file))
                return folder;
        }
    /* People also write the variable as a list, as they do PATH. */
    struct words others = fatinspect_words("%s:%s", diagnosis->prefix ? diagnosis->prefix : "",
                                           named ? named : "/usr/local/cuda");
    const char *list = others.s;
    for (struct path folder; fatinspect_path_next(&list, ":", &folder);)
        if (*folder.s &&
            fatinspect_root_has(diagnosis->root,
                                fatinspect_diagnosis_absolute(diagnosis, folder.s).s, file))
            return fatinspect_diagnosis_absolute(diagnosis, folder.s);
    return (struct path){""};
}

bool fatinspect_add_toolkit_needs(struct diagnosis *diagnosis)
{
    struct error_text *told = &diagnosis->told;
    /* Programs also complain of such a part in passing, and then fail for another reason. */
    for (size_t i = 0; told->is_unknown && i < COUNT_OF(parts); i++) {
        if (!fatinspect_text_misses(told->exception ? told->exception : told->line,
                                    parts[i].word) &&
            !(parts[i].is_told_early && fatinspect_text_misses(told->text, parts[i].word)))
            continue;
        told->vague |= SYMPTOM_MISSING_LIBRARY;
        return fatinspect_add_need(
            diagnosis, (struct need){NEEDS_TOOLKIT_PART, BY_ERROR, .name = parts[i].file});
    }
    return true;
}

/* The CUDA that the packages are for; 0 if they do not tell. */
static unsigned toolkit_in_use(const struct diagnosis *diagnosis)
{
    const struct package *chosen = fatinspect_nearest_package(diagnosis);
    FOR_EACH (package, diagnosis->packages)
        if ((*package)->main && (!chosen || (is_framework(*package) && !chosen->nearness)))
            chosen = *package;
    return chosen ? toolkit_of(chosen) : 0;
}

bool fatinspect_judge_toolkit_part(struct diagnosis *diagnosis, const struct need *need)
{
    const struct toolkit_part *part = parts;
    while (!equal(part->file, need->name))
        part++;
    struct path toolkit = fatinspect_toolkit_with(diagnosis, part->file);
    struct path on_path = prefix_of(fatinspect_diagnosis_which(diagnosis, "nvcc").s);
    if (!*toolkit.s && *on_path.s && fatinspect_root_has(diagnosis->root, on_path.s, part->file))
        toolkit = on_path;
    unsigned cuda = toolkit_in_use(diagnosis);
    unsigned found =
        fatinspect_banner_version(diagnosis->root, fatinspect_path("%s/bin/nvcc", toolkit.s).s);
    if (cuda && found && major_of(found) != major_of(cuda))
        *toolkit.s = '\0';
    struct words step =
        fatinspect_words("Install the CUDA toolkit%s%s, and point CUDA_HOME and PATH at it.",
                         cuda ? " " : "", cuda ? fatinspect_version_text(cuda).s : "");
    if (*toolkit.s)
        step =
            fatinspect_words("Run `export %s%s%s`.", part->setting, fatinspect_quoted(toolkit.s).s,
                             starts_with(part->setting, "PATH") ? "/bin" : "");
    else if (part->wheel && (major_of(cuda) == 11 || major_of(cuda) == 12))
        step = fatinspect_words(
            "Run %s, and then run doctor again.",
            fatinspect_wheel_command(diagnosis,
                                     fatinspect_words("%s-cu%u", part->wheel, major_of(cuda)).s)
                .s);
    struct finding_details details = fatinspect_unmet(need, "toolkit-part-missing");
    details.subject = base_name(part->file);
    details.remedy = step.s;
    details.symptoms = ALL_SYMPTOMS;
    details.is_named = true;
    const char *home = fatinspect_diagnosis_variable(diagnosis, "CUDA_HOME");
    struct words where =
        *toolkit.s
            ? fatinspect_words("It is in %s.", toolkit.s)
            : (struct words){"No copy was found for the CUDA version that the packages use."};
    struct words setting = fatinspect_words(
        " CUDA_HOME is '%.300s', which does not contain that file.", home ? home : "");
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "The program does not find the CUDA toolkit's %s. %s%s",
        details.subject, where.s,
        home && !fatinspect_root_has(diagnosis->root,
                                     fatinspect_diagnosis_absolute(diagnosis, home).s, part->file)
            ? setting.s
            : "");
}
