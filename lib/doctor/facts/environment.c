/*
 * Chooses the environment to examine: the one that the user named, the active one, or the one of
 * the python3 on PATH.
 */
#include "doctor/facts/image.h"
#include "doctor/facts/python.h"

#include <errno.h>
#include <unistd.h>

/* Conda runs these as it activates an environment. */
static bool note_activation(struct diagnosis *diagnosis, const char *prefix)
{
    const char *active = fatinspect_diagnosis_variable(diagnosis, "CONDA_PREFIX");
    struct path scripts = fatinspect_path("%s/etc/conda/activate.d", prefix);
    struct folder folder = {0};
    bool ok = diagnosis->run ||
              (active && equal(fatinspect_root_resolve(diagnosis->root, active).s, prefix)) ||
              fatinspect_root_list(diagnosis->root, scripts.s, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries)
        diagnosis->may_set_library_path |=
            ends_with(entry->name, ".sh") &&
            *fatinspect_text_after(diagnosis->root,
                                   fatinspect_path("%s/%s", scripts.s, entry->name).s,
                                   "LD_LIBRARY_PATH=")
                 .s;
    ok = ok &&
         (!folder.entries.count ||
          fatinspect_diagnosis_unchecked(diagnosis, LIBRARY_SYMPTOMS,
                                         "The variables that the scripts in etc/conda/activate.d "
                                         "set. To include them, activate the environment first."));
    fatinspect_folder_release(&folder);
    return ok;
}

static bool gather_prefix(struct diagnosis *diagnosis, const char *path, const char *how)
{
    struct stat status;
    struct path real =
        fatinspect_root_resolve(diagnosis->root, fatinspect_diagnosis_absolute(diagnosis, path).s);
    if (!*real.s || stat(real.s, &status) != 0)
        return FAIL_ERRNO(diagnosis->error, FATINSPECT_UNREADABLE, "%s (%s): cannot open", path,
                          how);
    if (!S_ISDIR(status.st_mode))
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "%s (%s) is not a folder or a container image; for one file or package, use "
                    "`fatinspect check`",
                    path, how);
    if (!(diagnosis->prefix = fatinspect_diagnosis_copy(diagnosis, real.s)))
        return false;
    if (fatinspect_is_unpacked_container(real.s)) {
        diagnosis->folder_root.name = diagnosis->prefix;
        diagnosis->root = &diagnosis->folder_root;
        diagnosis->folder = diagnosis->prefix = "";
        return fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT, real.s,
                                         "an unpacked container") &&
               fatinspect_gather_container(diagnosis);
    }
    if (diagnosis->request.prefix && diagnosis->request.python)
        return FAIL(
            diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
            "%s is not a container image; name either this folder or a Python, but not both", path);
    return fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT, real.s, "%s", how) &&
           note_activation(diagnosis, real.s) &&
           (is_site(real.s) ? fatinspect_gather_site(diagnosis, real.s)
                            : fatinspect_gather_pythons(diagnosis, real.s)) &&
           fatinspect_gather_folder(diagnosis, real.s);
}

static bool gather_python(struct diagnosis *diagnosis, const char *start, const char *which)
{
    struct path python = fatinspect_path("%s", start);
    struct words how = fatinspect_words("%s, %s", which, start);
    enum python_kind kind = fatinspect_follow_python(diagnosis, &python);
    if (kind == PYTHON_ENVIRONMENT)
        return gather_prefix(diagnosis, python.s, how.s);
    if (kind == PYTHON_INTERPRETER)
        return fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT, python.s, "%s",
                                         how.s) &&
               fatinspect_gather_interpreter(diagnosis, python.s);
    return FAIL(
        diagnosis->error, FATINSPECT_UNSUPPORTED,
        "%s: cannot find out which Python this starts without running it. Name the folder of the "
        "environment instead: `python3 -c 'import sys; print(sys.prefix)'` prints it",
        start);
}

static bool gather_chosen_python(struct diagnosis *diagnosis, const char *chosen)
{
    struct path python = fatinspect_diagnosis_locate(diagnosis, chosen);
    return is_regular_file(diagnosis, python.s)
               ? gather_python(diagnosis, python.s, "the Python that was named")
               : FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                      "there is no Python at '%.500s'", chosen);
}

/* For any other program than Python, the files that it loaded are all that is examined. */
static bool gather_program(struct diagnosis *diagnosis, const char *program)
{
    struct path python = fatinspect_path("%s", program);
    return starts_with(base_name(program), "python") && fatinspect_follow_python(diagnosis, &python)
               ? gather_python(diagnosis, program, "the Python that ran")
               : fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT, program,
                                           "with the libraries that it loaded");
}

bool fatinspect_examine_environment(struct diagnosis *diagnosis)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    struct path folder;
    if (!(diagnosis->folder = fatinspect_diagnosis_copy(
              diagnosis, getcwd(folder.s, sizeof folder.s) ? folder.s : "")))
        return false;
    const char *named = diagnosis->request.prefix;
    const fatinspect_trace *run = diagnosis->run;
    if (run && run->folder)
        diagnosis->folder = run->folder;
    if (named && !*named)
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT, "the prefix is empty");
    if (named && equal(named, "-"))
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "doctor cannot read a container image from a pipe; save it to a file, and name "
                    "that file");
    if (named)
        return fatinspect_open_image(diagnosis, named) &&
               (diagnosis->container ? fatinspect_gather_container(diagnosis)
                                     : gather_prefix(diagnosis, named, "as given"));
    if (diagnosis->request.python)
        return gather_chosen_python(diagnosis, diagnosis->request.python);
    if (run && run->program)
        return gather_program(diagnosis, run->program);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *prefix = fatinspect_diagnosis_variable(diagnosis, variables[i]);
        if (prefix)
            return gather_prefix(diagnosis, prefix, fatinspect_words("from %s", variables[i]).s);
    }
    struct path python = fatinspect_diagnosis_which(diagnosis, "python3");
    return *python.s ? gather_python(diagnosis, python.s, "the python3 on PATH")
                     : FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                            "no environment is active, and PATH has no python3; name a folder or "
                            "a process");
}
