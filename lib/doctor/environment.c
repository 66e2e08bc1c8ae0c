/* Which environment to examine, found as the shell and Python would find it, but by reading. */
#include "doctor/python_path.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    MOST_HOPS = 16
};

static struct path prefix_of(const char *program)
{
    return fatinspect_path_folder(fatinspect_path_folder(program).s);
}

/* The value in a file of "key = value" lines, or with `key` NULL, its first word. */
static struct path setting(const char *path, const char *key)
{
    char text[LONGEST_SCRIPT];
    text[fatinspect_root_peek("", path, text, sizeof text - 1)] = '\0';
    char *rest = text;
    for (const char *line; (line = fatinspect_next_line(&rest));) {
        if (!key)
            return fatinspect_path("%.*s", (int)strcspn(line, " \t"), line);
        size_t length = strcspn(line, " =");
        if (length == strlen(key) && starts_with(line, key))
            return fatinspect_path("%s", line + length + strspn(line + length, " ="));
    }
    return (struct path){""};
}

/* Such as "python3.11", from the interpreter's real name. */
static struct path version_folder(const char *python)
{
    struct path real = fatinspect_root_resolve("", python);
    return fatinspect_path("%s",
                           starts_with(base_name(real.s), "python3.") ? base_name(real.s) : "");
}

/* Its RPATH serves every library that it loads. */
static bool set_program(struct diagnosis *diagnosis, const char *python)
{
    struct path real = fatinspect_root_resolve("", python);
    if (*real.s && !fatinspect_gather_binary(diagnosis, real.s, NULL, &diagnosis->program))
        return false;
    if (diagnosis->program)
        diagnosis->program->in_use = true;
    return true;
}

/* For an interpreter that shares its prefix with the rest of the system. */
static bool gather_interpreter(struct diagnosis *diagnosis, const char *python)
{
    struct path prefix = prefix_of(fatinspect_root_resolve("", python).s);
    struct path version = version_folder(python);
    return (*version.s || fatinspect_diagnosis_unchecked(
                              diagnosis, ALL_SYMPTOMS,
                              "The packages of %s, whose name gives no version.", python)) &&
           set_program(diagnosis, python) &&
           fatinspect_gather_python_path(diagnosis, (struct python){version.s, .base = prefix.s});
}

/* Goes by the version of the prefix's interpreter, or else by each that it has packages for. */
static bool gather_pythons(struct diagnosis *diagnosis, const char *prefix)
{
    struct path config = fatinspect_path("%s/pyvenv.cfg", prefix);
    struct path interpreter = fatinspect_path("%s/bin/python3", prefix);
    struct path home = fatinspect_path("%s/python3", setting(config.s, "home").s);
    struct path version = version_folder(interpreter.s);
    struct path base =
        prefix_of(fatinspect_root_resolve("", *version.s ? interpreter.s : home.s).s);
    struct python python = {version.s, .base = prefix};
    if (fatinspect_root_has("", prefix, "pyvenv.cfg")) {
        bool sees_base = !strcasecmp(setting(config.s, "include-system-site-packages").s, "true");
        python = (struct python){version.s, prefix, sees_base ? base.s : NULL};
    }
    if (!set_program(diagnosis, interpreter.s))
        return false;
    if (*version.s && fatinspect_root_has("", prefix, fatinspect_path("lib/%s", version.s).s))
        return fatinspect_gather_python_path(diagnosis, python);
    struct folder lib;
    bool ok = fatinspect_root_list("", fatinspect_path("%s/lib", prefix).s, &lib, diagnosis->error);
    FOR_EACH (entry, lib.entries) {
        python.version = entry->name;
        if (ok && entry->type == DT_DIR && starts_with(entry->name, "python3."))
            ok = fatinspect_gather_python_path(diagnosis, python);
    }
    fatinspect_folder_release(&lib);
    return ok;
}

static bool note_environment(struct diagnosis *diagnosis, const char *path, const char *how)
{
    return fatinspect_diagnosis_add_fact(
        diagnosis, (fatinspect_fact){FATINSPECT_TOPIC_ENVIRONMENT, path, .note = how});
}

static bool is_image(const char *prefix)
{
    return fatinspect_root_has("", prefix, "usr") && fatinspect_root_has("", prefix, "etc") &&
           !fatinspect_root_has("", prefix, "conda-meta") &&
           !fatinspect_root_has("", prefix, "pyvenv.cfg") && !equal(prefix, "/");
}

static bool gather_prefix(struct diagnosis *diagnosis, const char *path, const char *how)
{
    struct stat status;
    struct path real =
        fatinspect_root_resolve("", fatinspect_diagnosis_absolute(diagnosis, path).s);
    if (!*real.s || stat(real.s, &status) != 0)
        return FAIL_ERRNO(diagnosis->error, FATINSPECT_UNREADABLE, "%s (%s): cannot open", path,
                          how);
    if (!S_ISDIR(status.st_mode))
        return FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                    "%s (%s) is no folder; for one file or package, use `fatinspect check`", path,
                    how);
    if (!(diagnosis->prefix = fatinspect_diagnosis_copy(diagnosis, real.s)))
        return false;
    if (is_image(real.s)) {
        diagnosis->root = diagnosis->prefix;
        diagnosis->folder = diagnosis->prefix = "";
        diagnosis->is_image = true;
        return note_environment(diagnosis, real.s, "an unpacked container") &&
               fatinspect_diagnosis_unchecked(diagnosis, LIBRARY_SYMPTOMS | SYMPTOM_NO_DRIVER,
                                              "The container's variables, such as "
                                              "LD_LIBRARY_PATH, which its files do not hold.") &&
               fatinspect_gather_folder(diagnosis, "/");
    }
    return note_environment(diagnosis, real.s, how) &&
           (is_site(real.s) ? fatinspect_gather_site(diagnosis, real.s)
                            : gather_pythons(diagnosis, real.s)) &&
           fatinspect_gather_folder(diagnosis, real.s);
}

/* The interpreter that a shim in `shims` runs. */
static struct path follow_pyenv(const struct diagnosis *diagnosis, const char *shims)
{
    const char *chosen = fatinspect_diagnosis_variable(diagnosis, "PYENV_VERSION");
    struct path version = {""};
    fatinspect_path_next(&chosen, ":", &version);
    struct path folder = fatinspect_path("%s/", diagnosis->folder);
    while (!*version.s && *folder.s) {
        folder = fatinspect_path_folder(folder.s);
        version = setting(fatinspect_path("%s/.python-version", folder.s).s, NULL);
    }
    if (!*version.s)
        version = setting(fatinspect_path("%s/../version", shims).s, NULL);
    if (!*version.s || equal(version.s, "system"))
        return (struct path){"/usr/bin/python3"};
    return fatinspect_path("%s/../versions/%s/bin/python3", shims, version.s);
}

/* The interpreter that a wrapper script names, or that of a virtualenv which it names. */
static struct path follow_script(const char *script, const char *text)
{
    for (struct path path; fatinspect_script_path(&text, &path);) {
        struct stat status;
        if (starts_with(base_name(path.s), "python") && !equal(path.s, script) &&
            stat(path.s, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        if (ends_with(path.s, "/bin/activate"))
            path = prefix_of(path.s);
        else if (fatinspect_root_has("", path.s, ".venv"))
            path = fatinspect_path("%s/.venv", path.s);
        if (fatinspect_root_has("", path.s, "pyvenv.cfg"))
            return fatinspect_path("%s/bin/python3", path.s);
    }
    return (struct path){""};
}

static bool gather_python(struct diagnosis *diagnosis, const char *start)
{
    struct path python = fatinspect_path("%s", start);
    struct path how = fatinspect_path("the python3 on PATH, %s", start);
    for (int hop = 0; hop < MOST_HOPS && *python.s; hop++) {
        struct path folder = fatinspect_root_resolve("", fatinspect_path_folder(python.s).s);
        struct path prefix = fatinspect_path_folder(folder.s);
        if (!*folder.s)
            break;
        python = fatinspect_path("%s/%s", folder.s, base_name(python.s));
        if (fatinspect_root_has("", prefix.s, "pyvenv.cfg") ||
            fatinspect_root_has("", prefix.s, "conda-meta"))
            return gather_prefix(diagnosis, prefix.s, how.s);

        char text[LONGEST_SCRIPT];
        text[fatinspect_root_peek("", python.s, text, sizeof text - 1)] = '\0';
        struct path target = fatinspect_root_follow("", python.s);
        if (*target.s)
            python = target;
        else if (!starts_with(text, "#!"))
            return note_environment(diagnosis, python.s, how.s) &&
                   gather_interpreter(diagnosis, python.s);
        else if (ends_with(folder.s, "/shims") && strstr(text, "pyenv"))
            python = follow_pyenv(diagnosis, folder.s);
        else
            python = follow_script(python.s, text);
    }
    return FAIL(diagnosis->error, FATINSPECT_UNSUPPORTED,
                "%s: cannot tell which Python this leads to without running it; name the "
                "environment, which `python3 -c 'import sys; print(sys.prefix)'` prints",
                start);
}

bool fatinspect_examine_environment(struct diagnosis *diagnosis)
{
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    struct path folder;
    if (!(diagnosis->folder = fatinspect_diagnosis_copy(
              diagnosis, getcwd(folder.s, sizeof folder.s) ? folder.s : "")))
        return false;
    if (diagnosis->request.prefix)
        return *diagnosis->request.prefix
                   ? gather_prefix(diagnosis, diagnosis->request.prefix, "as given")
                   : FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT, "the prefix is empty");
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *prefix = fatinspect_diagnosis_variable(diagnosis, variables[i]);
        if (prefix)
            return gather_prefix(diagnosis, prefix, fatinspect_path("from %s", variables[i]).s);
    }
    struct path python = fatinspect_diagnosis_which(diagnosis, "python3");
    return *python.s ? gather_python(diagnosis, python.s)
                     : FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                            "no environment is active, and PATH has no python3; name a folder or "
                            "a process");
}
