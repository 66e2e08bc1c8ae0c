/* Goes through the CUDA libraries that are needed, and reports those that are not the right copy.
 */
#include "doctor/diagnosis.h"

/* Sets and maps that spare us a search through all dependencies for each of them. */
struct library_judge {
    struct diagnosis *diagnosis;
    struct map noted;    /* the libraries that have a fact */
    struct map speakers; /* by trouble_key(): the dependency that stands for all like it */
    struct map loaded;   /* by load_key(): what the main file of a package brings in */
    struct map missing;  /* the names that have a finding */
};

static uint64_t weight_of(const struct dependency *it)
{
    return (uint64_t)has_own_code(it->user) << 62 | (uint64_t)it->user->status.st_size;
}

static struct words trouble_key(const struct dependency *it)
{
    return fatinspect_words("%p %p %p %d %s", (void *)it->found, (const void *)it->bundled,
                            (void *)it->user->package, it->lacks != NULL, it->name);
}

/* With `package` NULL, for any framework. */
static struct words load_key(const struct package *package, const struct binary *library)
{
    return fatinspect_words("%p %p", (const void *)package, (const void *)library);
}

/* Of the files of one package that have the same trouble, the main one speaks for all. */
static bool take_note(struct library_judge *judge, struct dependency *it)
{
    struct diagnosis *diagnosis = judge->diagnosis;
    const struct package *package = it->user->package;
    void **speaker = fatinspect_map_slot(&judge->speakers, trouble_key(it).s, diagnosis->error);
    if (speaker && (!*speaker || weight_of(it) > weight_of(*speaker)))
        *speaker = it;
    if (!speaker || !package || it->user != package->main)
        return speaker != NULL;
    struct words key = load_key(is_framework(package) ? NULL : package, it->found);
    return fatinspect_map_set(&judge->loaded, key.s, it, diagnosis->error);
}

/* A framework is imported first, and the loader reuses what that has brought in. */
static bool is_loaded_before(const struct library_judge *judge, const struct dependency *it)
{
    return fatinspect_map_find(&judge->loaded, load_key(NULL, it->bundled).s) ||
           fatinspect_map_find(&judge->loaded, load_key(it->user->package, it->bundled).s);
}

static bool report_shadowed(const struct library_judge *judge, const struct dependency *it)
{
    struct diagnosis *diagnosis = judge->diagnosis;
    struct release found = fatinspect_release_of(diagnosis, it->found);
    struct release meant = fatinspect_release_of(diagnosis, it->bundled);
    bool known = *found.text.s && *meant.text.s;
    int order = found.parts[0] != meant.parts[0] ? ORDER(found.parts[0], meant.parts[0])
                                                 : ORDER(found.parts[1], meant.parts[1]);
    /* The same or a later minor version serves as well. */
    bool serves = !it->lacks &&
                  (known ? order >= 0 : it->found->status.st_size == it->bundled->status.st_size);
    bool is_harmless = serves || is_loaded_before(judge, it);
    struct words remedy = it->entry
                              ? fatinspect_words("Take %s off %s.", it->entry, it->through)
                              : fatinspect_words("Import %s before whatever loads the other copy.",
                                                 owner_name(it->user));
    struct words lack = fatinspect_words(" That copy lacks %.200s.", it->lacks ? it->lacks : "");
    struct finding_details details = {
        "shadowed",
        it->lacks && !is_harmless ? FATINSPECT_SEVERITY_ERROR : FATINSPECT_SEVERITY_WARNING,
        it->user,
        .subject = it->name,
        .remedy = DIAGNOSIS_TEXT(diagnosis, "%s Reinstalling the package will not help.", remedy.s),
        .symptoms = SYMPTOM_WRONG_LIBRARY,
        .headline = DIAGNOSIS_TEXT(diagnosis, "%s gets %s%s through %s, and not its own copy.",
                                   owner_label(it->user), fatinspect_cuda_library(it->name),
                                   found.text.s, it->through),
        .cause = CAUSE_WRONG_LIBRARY,
        .cause_subject = it->entry ? it->entry : it->found->path,
        .is_named = it->lacks && equal(it->lacks, diagnosis->told.symbol),
        .only_if_cause = is_harmless,
        .error_if_cause = !is_harmless && error_mentions(diagnosis, it->name),
    };
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "Through %s it gets %s%s from %s, and not the %s%s%s in %s.%s",
        it->through, fatinspect_cuda_library(it->name), found.text.s, it->found->shown,
        known && order < 0 ? "newer" : "bundled", *meant.text.s ? "" : " copy", meant.text.s,
        it->bundled->shown, it->lacks ? lack.s : "");
}

static bool note_library(struct library_judge *judge, const struct dependency *it)
{
    struct diagnosis *diagnosis = judge->diagnosis;
    if (fatinspect_map_find(&judge->noted, it->found->path))
        return true;
    struct words note = fatinspect_words("%s, through %s", it->name, it->through);
    fatinspect_fact fact = {FATINSPECT_TOPIC_LIBRARY, it->found->shown,
                            it->found->package ? it->found->package->label : NULL, .note = note.s};
    return fatinspect_map_set(&judge->noted, it->found->path, it->found, diagnosis->error) &&
           fatinspect_diagnosis_add_fact(diagnosis, fact);
}

static bool judge_dependency(struct library_judge *judge, const struct dependency *it)
{
    struct diagnosis *diagnosis = judge->diagnosis;
    if (it->found && !note_library(judge, it))
        return false;
    if (fatinspect_map_find(&judge->speakers, trouble_key(it).s) != it)
        return true;
    if (!it->found)
        return fatinspect_map_set(&judge->missing, it->name, it->user, diagnosis->error) &&
               fatinspect_report_missing(diagnosis, it);
    /* A path to the system's toolkit that a build left behind promises no particular copy. */
    bool is_bundled = it->bundled && (it->bundled->package || it->bundled->installed);
    if (is_bundled && it->bundled != it->found && !it->found->deleted)
        return report_shadowed(judge, it);
    return !it->lacks || fatinspect_report_lacking(diagnosis, it);
}

static bool report_replaced(struct diagnosis *diagnosis, const struct binary *binary)
{
    struct finding_details details = {"replaced", .binary = binary,
                                      .remedy = "Restart the process to use what is installed now.",
                                      .symptoms = SYMPTOM_WRONG_LIBRARY};
    bool matters = has_gpu_code(binary) || is_nvidia_library(binary) ||
                   starts_with(base_name(binary->path), "libcuda.");
    return !binary->deleted || !matters ||
           fatinspect_diagnosis_add_finding(
               diagnosis, details,
               "The process still runs a copy that has since been deleted or "
               "replaced. It is that copy which was judged.");
}

static bool judge_all(struct library_judge *judge)
{
    struct diagnosis *diagnosis = judge->diagnosis;
    FOR_EACH (dependency, diagnosis->dependencies)
        if (dependency->user->in_use && !take_note(judge, dependency))
            return false;
    FOR_EACH (dependency, diagnosis->dependencies)
        if (dependency->user->in_use && !judge_dependency(judge, dependency))
            return false;
    FOR_EACH (binary, diagnosis->binaries)
        if (!report_replaced(diagnosis, *binary))
            return false;
    FOR_EACH (wanted, diagnosis->wanted)
        if (!fatinspect_map_find(&judge->missing, wanted->name) &&
            !fatinspect_report_missing(diagnosis, wanted))
            return false;
    return true;
}

bool fatinspect_judge_libraries(struct diagnosis *diagnosis)
{
    struct library_judge judge = {diagnosis};
    bool ok = judge_all(&judge);
    fatinspect_map_release(&judge.noted);
    fatinspect_map_release(&judge.speakers);
    fatinspect_map_release(&judge.loaded);
    fatinspect_map_release(&judge.missing);
    return ok;
}
