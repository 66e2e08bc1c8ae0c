/* Which environment to examine: the named one, the active one, or that of PATH's Python. */
#include "doctor/image.h"
#include "doctor/python.h"

#include <errno.h>
#include <unistd.h>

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
                    "%s (%s) is no folder or container image; for one file or package, use "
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
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "%s is no container image, so name either it or a Python", path);
    return fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT, real.s, "%s", how) &&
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
    return FAIL(diagnosis->error, FATINSPECT_UNSUPPORTED,
                "%s: cannot tell which Python this leads to without running it; name the "
                "environment, which `python3 -c 'import sys; print(sys.prefix)'` prints",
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

bool fatinspect_examine_environment(struct diagnosis *diagnosis)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    struct path folder;
    if (!(diagnosis->folder = fatinspect_diagnosis_copy(
              diagnosis, getcwd(folder.s, sizeof folder.s) ? folder.s : "")))
        return false;
    const char *named = diagnosis->request.prefix;
    if (named && !*named)
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT, "the prefix is empty");
    if (named && equal(named, "-"))
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "an image cannot come through a pipe here; save it to a file, and name that");
    if (named)
        return fatinspect_open_image(diagnosis, named) &&
               (diagnosis->container ? fatinspect_gather_container(diagnosis)
                                     : gather_prefix(diagnosis, named, "as given"));
    if (diagnosis->request.python)
        return gather_chosen_python(diagnosis, diagnosis->request.python);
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
