#include "doctor/facts/python.h"

#include <dirent.h>
#include <strings.h>

enum {
    MOST_HOPS = 16
};

/* The value in a file of "key = value" lines, or with `key` NULL, its first word. */
static struct path setting(const struct diagnosis *diagnosis, const char *path, const char *key)
{
    char text[LONGEST_SCRIPT];
    fatinspect_root_peek(diagnosis->root, path, text, sizeof text);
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
static struct path version_folder(const struct diagnosis *diagnosis, const char *python)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, python);
    return fatinspect_path("%s",
                           starts_with(base_name(real.s), "python3.") ? base_name(real.s) : "");
}

/* Its RPATH serves every library that it loads. */
static bool set_program(struct diagnosis *diagnosis, const char *python)
{
    struct path real = fatinspect_root_resolve(diagnosis->root, python);
    if (*real.s && !fatinspect_gather_binary(diagnosis, real.s, &diagnosis->program))
        return false;
    if (diagnosis->program)
        diagnosis->program->in_use = true;
    return true;
}

bool fatinspect_gather_interpreter(struct diagnosis *diagnosis, const char *python)
{
    struct path prefix = prefix_of(fatinspect_root_resolve(diagnosis->root, python).s);
    struct path version = version_folder(diagnosis, python);
    return (*version.s ||
            fatinspect_diagnosis_unchecked(
                diagnosis, ALL_SYMPTOMS,
                "The packages of %s, because its name does not show the Python version.",
                python)) &&
           set_program(diagnosis, python) &&
           fatinspect_gather_python_path(diagnosis, (struct python){version.s, .base = prefix.s});
}

bool fatinspect_gather_pythons(struct diagnosis *diagnosis, const char *prefix)
{
    struct path config = fatinspect_path("%s/pyvenv.cfg", prefix);
    struct path interpreter = fatinspect_path("%s/bin/python3", prefix);
    struct path home = fatinspect_path("%s/python3", setting(diagnosis, config.s, "home").s);
    struct path version = version_folder(diagnosis, interpreter.s);
    struct path base =
        prefix_of(fatinspect_root_resolve(diagnosis->root, *version.s ? interpreter.s : home.s).s);
    struct python python = {version.s, .base = prefix};
    if (fatinspect_root_has(diagnosis->root, prefix, "pyvenv.cfg")) {
        bool sees_base =
            !strcasecmp(setting(diagnosis, config.s, "include-system-site-packages").s, "true");
        python = (struct python){version.s, prefix, sees_base ? base.s : NULL};
    }
    if (!set_program(diagnosis, interpreter.s))
        return false;
    if (*version.s &&
        fatinspect_root_has(diagnosis->root, prefix, fatinspect_path("lib/%s", version.s).s))
        return fatinspect_gather_python_path(diagnosis, python);
    struct folder lib;
    bool ok = fatinspect_root_list(diagnosis->root, fatinspect_path("%s/lib", prefix).s, &lib,
                                   diagnosis->error);
    FOR_EACH (entry, lib.entries) {
        python.version = entry->name;
        if (ok && entry->type == DT_DIR && starts_with(entry->name, "python3."))
            ok = fatinspect_gather_python_path(diagnosis, python);
    }
    fatinspect_folder_release(&lib);
    return ok;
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
        version = setting(diagnosis, fatinspect_path("%s/.python-version", folder.s).s, NULL);
    }
    if (!*version.s)
        version = setting(diagnosis, fatinspect_path("%s/../version", shims).s, NULL);
    if (!*version.s || equal(version.s, "system"))
        return (struct path){"/usr/bin/python3"};
    return fatinspect_path("%s/../versions/%s/bin/python3", shims, version.s);
}

/* The interpreter that a wrapper script names, or that of a virtualenv which it names. */
static struct path follow_script(const struct diagnosis *diagnosis, const char *script,
                                 const char *text)
{
    for (struct path path; fatinspect_script_path(&text, &path);) {
        if (starts_with(base_name(path.s), "python") && !equal(path.s, script) &&
            is_regular_file(diagnosis, path.s))
            return path;
        if (ends_with(path.s, "/bin/activate"))
            path = prefix_of(path.s);
        else if (fatinspect_root_has(diagnosis->root, path.s, ".venv"))
            path = fatinspect_path("%s/.venv", path.s);
        if (fatinspect_root_has(diagnosis->root, path.s, "pyvenv.cfg"))
            return fatinspect_path("%s/bin/python3", path.s);
    }
    return (struct path){""};
}

enum python_kind fatinspect_follow_python(const struct diagnosis *diagnosis, struct path *python)
{
    const struct root *root = diagnosis->root;
    for (int hop = 0; hop < MOST_HOPS && *python->s; hop++) {
        struct path folder = fatinspect_root_resolve(root, fatinspect_path_folder(python->s).s);
        struct path prefix = fatinspect_path_folder(folder.s);
        if (!*folder.s)
            break;
        if (is_environment(root, prefix.s)) {
            *python = prefix;
            return PYTHON_ENVIRONMENT;
        }
        *python = fatinspect_path("%s/%s", folder.s, base_name(python->s));
        char text[LONGEST_SCRIPT];
        fatinspect_root_peek(root, python->s, text, sizeof text);
        struct path target = fatinspect_root_follow(root, python->s);
        if (*target.s)
            *python = target;
        else if (!starts_with(text, "#!"))
            return PYTHON_INTERPRETER;
        else if (ends_with(folder.s, "/shims") && strstr(text, "pyenv"))
            *python = follow_pyenv(diagnosis, folder.s);
        else
            *python = follow_script(diagnosis, python->s, text);
    }
    return PYTHON_NOT_KNOWN;
}
