/*
 * Follows the start of a container, to find its final environment variables and the Python that it
 * runs.
 */
#include "doctor/facts/image.h"
#include "doctor/facts/shell.h"

#include <stdlib.h>

#define USUAL_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define SIF_SCRIPTS "/.singularity.d/env"

enum {
    MOST_SCRIPTS = 64,
    DEEPEST_SCRIPT = 8
};

struct follower {
    struct shell shell; /* first, so that its callback finds the rest */
    struct diagnosis *diagnosis;
    struct startup *startup;
    size_t scripts, depth;
};

static bool read_text(struct follower *follower, const char *text, bool certain)
{
    if (follower->depth == DEEPEST_SCRIPT || ++follower->scripts > MOST_SCRIPTS) {
        follower->shell.may_change_any = true;
        return true;
    }
    follower->depth++;
    bool ok = fatinspect_shell_read(&follower->shell, text, certain);
    follower->depth--;
    return ok;
}

static bool read_script(struct follower *follower, const char *path, bool certain)
{
    struct diagnosis *diagnosis = follower->diagnosis;
    struct contents script = {0};
    bool ok = follower->scripts >= MOST_SCRIPTS ||
              fatinspect_root_read(diagnosis->root, path, &script, diagnosis->error);
    follower->shell.may_change_any |= !script.data;
    ok = ok && (!script.data || read_text(follower, script.data, certain));
    free(script.data);
    return ok;
}

/* Conda and Apptainer run the scripts of a folder in turn. Apptainer's own only set up the shell.
 */
static bool read_scripts(struct follower *follower, const char *path, bool certain)
{
    struct diagnosis *diagnosis = follower->diagnosis;
    struct folder folder;
    bool ok = fatinspect_root_list(diagnosis->root, path, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries) {
        bool is_apptainers =
            equal(path, SIF_SCRIPTS) &&
            (ends_with(entry->name, "-base.sh") ||
             fatinspect_starts_with_word(entry->name, "94-appsbase 95-apps 99-runtimevars"));
        if (ok && !is_apptainers && ends_with(entry->name, ".sh"))
            ok = read_script(follower, fatinspect_path("%s/%s", path, entry->name).s, certain);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

/* An empty `prefix` is an environment that was not found. */
static bool activate(struct follower *follower, const char *prefix, bool certain)
{
    const char *rest = fatinspect_diagnosis_variable(follower->diagnosis, "PATH");
    struct path path = fatinspect_path("PATH=%s/bin:%s", prefix, rest ? rest : "");
    bool is_there = *prefix && *path.s && is_environment(follower->diagnosis->root, prefix);
    struct path variable = fatinspect_path("CONDA_PREFIX=%.2000s", prefix);
    return fatinspect_shell_export(&follower->shell, variable.s, certain && is_there) &&
           fatinspect_shell_export(&follower->shell,
                                   is_there ? path.s : "PATH=", certain && is_there) &&
           (!is_there ||
            read_scripts(follower, fatinspect_path("%s/etc/conda/activate.d", prefix).s, certain));
}

/* The prefix of an environment that is named to the conda, mamba or `activate` at `program`. */
static struct path conda_prefix(const struct diagnosis *diagnosis, const char *program,
                                const char *name)
{
    if (strchr(name, '/'))
        return fatinspect_diagnosis_absolute(diagnosis, name);
    const char *chosen = fatinspect_diagnosis_variable(diagnosis, "MAMBA_ROOT_PREFIX");
    const char *home = fatinspect_diagnosis_variable(diagnosis, "HOME");
    struct path bases[] = {prefix_of(fatinspect_diagnosis_locate(diagnosis, program).s),
                           fatinspect_path("%s", chosen ? chosen : "/opt/conda"),
                           fatinspect_path("%s/.conda", home ? home : "")};
    for (size_t i = 0; i < COUNT_OF(bases); i++) {
        struct path prefix =
            equal(name, "base") ? bases[i] : fatinspect_path("%s/envs/%s", bases[i].s, name);
        if (is_environment(diagnosis->root, prefix.s))
            return prefix;
    }
    return (struct path){""};
}

/* `conda activate NAME`, or `conda run -n NAME`. */
static bool follow_conda(struct follower *follower, const char *const *words, bool certain)
{
    const char *name = NULL;
    for (size_t i = 1; !name && words[i]; i++) {
        if (equal(words[i], "activate"))
            name = words[i + 1] ? words[i + 1] : "base";
        else if (equal(words[i], "-n") || equal(words[i], "--name") || equal(words[i], "-p") ||
                 equal(words[i], "--prefix"))
            name = words[i + 1];
        else if (starts_with(words[i], "--name=") || starts_with(words[i], "--prefix="))
            name = strchr(words[i], '=') + 1;
    }
    return !name || activate(follower, conda_prefix(follower->diagnosis, *words, name).s, certain);
}

/* `. FILE`. The scripts that activate an environment are known by their names. */
static bool follow_source(struct follower *follower, const char *const *words, bool certain)
{
    struct diagnosis *diagnosis = follower->diagnosis;
    struct path path = fatinspect_diagnosis_locate(diagnosis, *words);
    path = *path.s ? path : fatinspect_diagnosis_absolute(diagnosis, *words);
    if (ends_with(path.s, "/conda.sh") || ends_with(path.s, "/mamba.sh"))
        return true;
    if (!equal(base_name(path.s), "activate"))
        return read_script(follower, path.s, certain);
    struct path prefix = words[1] ? conda_prefix(diagnosis, *words, words[1]) : prefix_of(path.s);
    return activate(follower, prefix.s, certain);
}

static bool change_folder(struct follower *follower, const char *name, bool certain)
{
    struct diagnosis *diagnosis = follower->diagnosis;
    struct path folder =
        fatinspect_root_resolve(diagnosis->root, fatinspect_diagnosis_absolute(diagnosis, name).s);
    return !certain || !*folder.s ||
           (diagnosis->folder = fatinspect_diagnosis_copy(diagnosis, folder.s)) != NULL;
}

static bool is_shell(const char *name)
{
    return equal(name, "sh") || equal(name, "bash") || equal(name, "dash") || equal(name, "zsh");
}

/* `sh -c TEXT` or `sh FILE`. Moves `*words` to the last of those. */
static bool follow_shell(struct follower *follower, const char *const **words, bool certain)
{
    bool has_text = false;
    const char *const *word = *words + 1;
    for (; *word && **word == '-'; word++) {
        has_text |= (*word)[1] != '-' && strchr(*word, 'c');
        word += (*word)[1] != '-' && ends_with(*word, "o") && word[1];
    }
    if (!*word)
        return true;
    *words = word;
    return has_text
               ? read_text(follower, *word, certain)
               : read_script(follower, fatinspect_diagnosis_absolute(follower->diagnosis, *word).s,
                             certain);
}

/* What the "#!" line of a file runs, or else the file itself. */
static struct path interpreter_of(const struct diagnosis *diagnosis, struct path program)
{
    char line[PATH_MAX];
    fatinspect_root_peek(diagnosis->root, program.s, line, sizeof line);
    if (!starts_with(line, "#!") || starts_with(base_name(program.s), "python"))
        return program;
    line[strcspn(line, "\r\n")] = '\0';
    const char *rest = line + strlen("#!");
    for (struct path word; fatinspect_path_next(&rest, " \t", &word);)
        if (*word.s && *word.s != '-' && !equal(base_name(word.s), "env"))
            return is_shell(word.s) ? word : fatinspect_diagnosis_locate(diagnosis, word.s);
    return program;
}

static void note_python(struct follower *follower, const char *word, struct path python,
                        bool certain)
{
    struct startup *startup = follower->startup;
    bool is_by_doubtful_path = !strchr(word, '/') && shell_doubts(&follower->shell, "PATH");
    startup->may_be_another |= !certain || is_by_doubtful_path;
    if (certain || !*startup->python.s)
        startup->python = python;
}

/*
 * Any program may be one that starts its arguments, as tini, gosu, env and mpirun do, and as a
 * script does with `exec "$@"`. So each word is tried as a command, until one leads to Python.
 */
static bool follow_command(struct follower *follower, const char *const *words, bool certain)
{
    struct diagnosis *diagnosis = follower->diagnosis;
    bool ok = true;
    for (bool takes_variables = false; ok && *words; words++) {
        const char *name = base_name(*words);
        if (takes_variables && is_assignment(*words)) {
            ok = fatinspect_shell_export(&follower->shell, *words, certain);
            continue;
        }
        takes_variables = equal(name, "env");
        struct path program = fatinspect_diagnosis_locate(diagnosis, *words);
        struct path interpreter = interpreter_of(diagnosis, program);
        if (equal(name, "conda") || ends_with(name, "mamba")) {
            ok = follow_conda(follower, words, certain);
        } else if (equal(name, "uv") && words[1] && equal(words[1], "run")) {
            ok = activate(follower, fatinspect_diagnosis_absolute(diagnosis, ".venv").s, certain);
        } else if (starts_with(base_name(interpreter.s), "python")) {
            note_python(follower, *words, interpreter, certain);
            break;
        } else if (is_shell(name)) {
            ok = follow_shell(follower, &words, certain);
        } else if (is_shell(base_name(interpreter.s))) {
            ok = read_script(follower, program.s, certain);
        }
    }
    return ok;
}

static bool run_in_script(struct shell *shell, const char *const *words, bool certain)
{
    static const char *const start_nothing[] = {"echo",  "printf", "[",  "[[", "test",  "which",
                                                "chmod", "chown",  "cp", "ln", "mkdir", "cat"};
    struct follower *follower = (struct follower *)shell;
    for (size_t i = 0; i < COUNT_OF(start_nothing); i++)
        if (equal(*words, start_nothing[i]))
            return true;
    if (equal(*words, "cd"))
        return !words[1] || change_folder(follower, words[1], certain);
    if (equal(*words, ".") || equal(*words, "source"))
        return !words[1] || follow_source(follower, words + 1, certain);
    follower->startup->may_be_another |=
        equal(*words, "exec") && words[1] && !is_known_word(words[1]);
    return follow_command(follower, words, certain);
}

/* `user` is a name or a number, with a group after a colon or without. */
static bool set_home(struct diagnosis *diagnosis, const char *user)
{
    enum {
        NAME = 0,
        NUMBER = 2,
        HOME = 5
    };
    struct contents accounts = {0};
    struct words wanted = fatinspect_words("%.*s", (int)strcspn(user, ":"), user);
    struct path home = {"/root"};
    bool ok =
        !*user || fatinspect_root_read(diagnosis->root, "/etc/passwd", &accounts, diagnosis->error);
    char *rest = accounts.data;
    for (const char *line; (line = fatinspect_next_line(&rest));) {
        bool is_theirs = false;
        struct path field;
        for (int i = 0; i <= HOME && fatinspect_path_next(&line, ":", &field); i++) {
            is_theirs |= (i == NAME || i == NUMBER) && equal(field.s, wanted.s);
            home = i == HOME && is_theirs ? field : home;
        }
    }
    free(accounts.data);
    return ok &&
           fatinspect_set_variable(&diagnosis->variables, fatinspect_path("HOME=%.2000s", home.s).s,
                                   diagnosis->error);
}

static bool note_doubts(struct diagnosis *diagnosis, const struct shell *shell)
{
    static const char *const telling[] = {"LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PYTHONPATH"};
    char names[FATINSPECT_TEXT_SIZE / 2];
    struct text list = text_in(names, sizeof names);
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        if (shell_doubts(shell, telling[i]))
            fatinspect_text_join(&list, ", ", "%s", telling[i]);
    diagnosis->may_set_library_path = shell_doubts(shell, "LD_LIBRARY_PATH");
    diagnosis->may_activate = list.length || shell->may_change_any;
    return !diagnosis->may_activate ||
           fatinspect_diagnosis_unchecked(diagnosis, LIBRARY_SYMPTOMS | SYMPTOM_NO_DRIVER,
                                          "How the container's start scripts change %s. Only "
                                          "running the scripts would show that.",
                                          list.length ? names : "its environment variables");
}

bool fatinspect_follow_startup(struct diagnosis *diagnosis, struct startup *startup)
{
    const struct image_settings *settings = &diagnosis->container->settings;
    struct contents *variables = &diagnosis->variables;
    struct follower follower = {{variables, run_in_script, diagnosis->error}, diagnosis, startup};
    *startup = (struct startup){.may_be_another = false};
    diagnosis->folder = settings->folder ? settings->folder : "";
    bool ok = fatinspect_set_variable(variables, USUAL_PATH, diagnosis->error) &&
              set_home(diagnosis, settings->user ? settings->user : "");
    for (size_t i = 0; ok && i < settings->variable_count; i++)
        ok = fatinspect_set_variable(variables, settings->variables[i], diagnosis->error);
    ok = ok && (diagnosis->container->kind == CONTAINER_SIF
                    ? read_scripts(&follower, SIF_SCRIPTS, true)
                    : follow_command(&follower, settings->command, true));
    if (is_sif(diagnosis))
        *startup = (struct startup){.may_be_another = false};
    if (!*startup->python.s) {
        struct path python = fatinspect_diagnosis_which(diagnosis, "python3");
        note_python(&follower, "python3",
                    *python.s ? python : fatinspect_diagnosis_which(diagnosis, "python"), true);
    }
    ok = ok && note_doubts(diagnosis, &follower.shell);
    fatinspect_shell_release(&follower.shell);
    return ok;
}
