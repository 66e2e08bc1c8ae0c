/* Checks the caches in which Triton, CuPy and PyTorch keep kernels that they compiled earlier. */
#include "doctor/diagnosis.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

enum {
    MOST_ENTRIES = 200000 /* files and folders of one cache */
};

static const struct cache_kind {
    const char *owner;
    const char *variable;               /* that names the folder; or else */
    const char *base_variable, *folder; /* its parent folder, and its name there; */
    const char *base;                   /* that is this, within HOME unless it is absolute */
    bool is_keyed;                      /* by GPU, so that entries for others are no fault */
} kinds[] = {
    {"Triton", "TRITON_CACHE_DIR", "TRITON_HOME", ".triton/cache", "", true},
    {"Inductor", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR", "torchinductor_", "/tmp", true},
    {"CuPy", "CUPY_CACHE_DIR", NULL, ".cupy/kernel_cache", "", true},
    {"PyTorch's extensions", "TORCH_EXTENSIONS_DIR", "XDG_CACHE_HOME", "torch_extensions",
     ".cache"},
};

struct cache_walk {
    struct diagnosis *diagnosis;
    const struct cache_kind *kind;
    ARRAY(const char *) folders;
    size_t entries, binaries, stale;
    struct path example; /* the first that is stale */
    char why[FATINSPECT_TEXT_SIZE];
};

/* Asking the system could load its directory services, so the home folder's name must do. */
static const char *user_name(const struct diagnosis *diagnosis)
{
    static const char *const variables[] = {"LOGNAME", "USER", "HOME"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (fatinspect_diagnosis_variable(diagnosis, variables[i]))
            return base_name(fatinspect_diagnosis_variable(diagnosis, variables[i]));
    return "root";
}

/* Resolved; empty if there is none. */
static struct path folder_of(const struct diagnosis *diagnosis, const struct cache_kind *kind)
{
    const char *named = fatinspect_diagnosis_variable(diagnosis, kind->variable);
    const char *base =
        kind->base_variable ? fatinspect_diagnosis_variable(diagnosis, kind->base_variable) : NULL;
    const char *home = fatinspect_diagnosis_variable(diagnosis, "HOME");
    struct path usual = *kind->base == '/'
                            ? fatinspect_path("%s", kind->base)
                            : fatinspect_path("%s/%s", home ? home : "/root", kind->base);
    struct path path = fatinspect_path("%s/%s%s", base ? base : usual.s, kind->folder,
                                       ends_with(kind->folder, "_") ? user_name(diagnosis) : "");
    return fatinspect_root_resolve(
        diagnosis->root, fatinspect_diagnosis_absolute(diagnosis, named ? named : path.s).s);
}

/* An entry of a keyed cache is stale only if it runs on none of the GPUs. */
static bool is_stale(struct cache_walk *walk, const fatinspect_file *file, fatinspect_error **cause)
{
    size_t failures = 0;
    FOR_EACH (device, walk->diagnosis->devices) {
        fatinspect_answer *answer = fatinspect_file_answer(file, device, 0, cause);
        bool fails = answer && answer->intent == FATINSPECT_INTENT_FAULT;
        if (fails && !walk->stale)
            fatinspect_answer_why(answer, walk->why, sizeof walk->why);
        failures += fails;
        fatinspect_answer_free(answer);
        if (!answer)
            return false;
    }
    return failures && (!walk->kind->is_keyed || failures == walk->diagnosis->devices.count);
}

/*
 * CuPy writes a hash, in hexadecimal, in front of each cubin. It also drops the last byte, a zero,
 * which the end of a string puts back.
 */
static size_t start_of_code(const struct contents *contents)
{
    size_t hash = strspn(contents->data, "0123456789abcdef");
    return hash >= 32 ? hash : 0;
}

/* A running program may have removed it since. `failure` may be 0. */
static bool note_unreadable(struct diagnosis *diagnosis, const char *path, int failure)
{
    return !failure || failure == ENOENT ||
           fatinspect_diagnosis_unchecked(diagnosis, CODE_SYMPTOMS, "%s, which cannot be read.",
                                          fatinspect_root_shown(diagnosis->root, path).s);
}

static bool judge_entry(struct cache_walk *walk, const char *path)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    struct contents contents;
    if (!fatinspect_root_read(diagnosis->root, path, &contents, diagnosis->error))
        return false;
    if (!contents.data)
        return note_unreadable(diagnosis, path, contents.failure);
    fatinspect_error *cause = NULL;
    size_t start = start_of_code(&contents);
    fatinspect_file *file = fatinspect_file_open_memory(
        contents.data + start, contents.size - start + (start > 0), base_name(path), NULL, &cause);
    bool stale = file && file->fatbins.count && is_stale(walk, file, &cause);
    fatinspect_file_close(file);
    free(contents.data);
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY)
        return PASS_ON(diagnosis->error, cause);
    if (cause && !walk->stale) {
        struct text text = text_in(walk->why, sizeof walk->why);
        SENTENCE(&text, "That file is damaged (%s).", fatinspect_error_message(cause));
    }
    if ((stale || cause) && !walk->stale++)
        walk->example = fatinspect_path("%s", path);
    walk->binaries++;
    fatinspect_error_free(cause);
    return true;
}

static bool visit_folder(struct cache_walk *walk, const char *path)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    struct folder folder;
    bool ok = fatinspect_root_list(diagnosis->root, path, &folder, diagnosis->error) &&
              note_unreadable(diagnosis, path, folder.failure);
    FOR_EACH (entry, folder.entries) {
        bool is_code = entry->type == DT_REG &&
                       (walk->kind->is_keyed ? fatinspect_is_gpu_code_name(entry->name)
                                             : fatinspect_is_library_name(entry->name));
        if (!ok || ++walk->entries > MOST_ENTRIES || (entry->type != DT_DIR && !is_code))
            continue;
        const char *inner = DIAGNOSIS_TEXT(diagnosis, "%s/%s", path, entry->name);
        ok = inner &&
             (is_code ? judge_entry(walk, inner) : PUSH(walk->folders, inner, diagnosis->error));
    }
    fatinspect_folder_release(&folder);
    return ok;
}

static bool report(const struct cache_walk *walk, const char *folder, const char *shown)
{
    struct diagnosis *diagnosis = walk->diagnosis;
    bool is_cause = diagnosis->told.symptoms & CODE_SYMPTOMS;
    struct words remedy =
        fatinspect_words("Clear the cache in %s. The program fills it again when needed.", shown);
    struct finding_details details = {
        "stale-cache",
        is_cause ? FATINSPECT_SEVERITY_WARNING : FATINSPECT_SEVERITY_NOTE,
        .path = shown,
        .subject = walk->kind->owner,
        .remedy = remedy.s,
        .symptoms = CODE_SYMPTOMS,
        .headline = DIAGNOSIS_TEXT(
            diagnosis, "The cache of %s may contain kernels that do not load.", walk->kind->owner)};
    return fatinspect_diagnosis_add_finding(
        diagnosis, details, "Of %s in the cache of %s, %zu would not load, such as %s. %s",
        fatinspect_count_text(walk->binaries, "file").s, walk->kind->owner, walk->stale,
        walk->example.s + strlen(folder) + 1, walk->why);
}

static bool judge_cache(struct diagnosis *diagnosis, const struct cache_kind *kind,
                        const char *folder)
{
    struct cache_walk walk = {diagnosis, kind};
    struct path shown = fatinspect_root_shown(diagnosis->root, folder);
    bool ok = PUSH(walk.folders, folder, diagnosis->error);
    for (size_t i = 0; ok && i < walk.folders.count && walk.entries <= MOST_ENTRIES; i++)
        ok = visit_folder(&walk, walk.folders.items[i]);
    free(walk.folders.items);
    return ok &&
           fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_CACHE, shown.s, "%s",
                                     kind->owner) &&
           (walk.entries <= MOST_ENTRIES ||
            fatinspect_diagnosis_unchecked(diagnosis, CODE_SYMPTOMS,
                                           "Everything after the first %d files of %s.",
                                           MOST_ENTRIES, shown.s)) &&
           (!walk.stale || report(&walk, folder, shown.s));
}

/* Keyed caches can be large, and matter only once such an error has been seen. */
bool fatinspect_judge_caches(struct diagnosis *diagnosis)
{
    bool reads_all =
        (diagnosis->told.symptoms & CODE_SYMPTOMS) || (diagnosis->request.flags & FATINSPECT_DEEP);
    for (size_t i = 0;
         i < COUNT_OF(kinds) && diagnosis->devices.count && (reads_all || !diagnosis->run); i++) {
        struct path folder = folder_of(diagnosis, &kinds[i]);
        bool ok =
            !*folder.s || (reads_all || !kinds[i].is_keyed
                               ? judge_cache(diagnosis, &kinds[i], folder.s)
                               : fatinspect_diagnosis_unchecked(
                                     diagnosis, CODE_SYMPTOMS,
                                     "The kernel cache of %s. To check it, use --error or --deep.",
                                     kinds[i].owner));
        if (!ok)
            return false;
    }
    return true;
}
