#include "doctor/image.h"

#include "doctor/python.h"
#include "doctor/shell_variables.h"
#include "scan/scan.h"

#include <stdlib.h>

#define USUAL_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define SIF_SCRIPTS "/.singularity.d/env"

/* What a diagnosis reads. A miss costs time, and changes no answer. */
static bool will_open(const char *path, enum content content)
{
    static const char *const endings[] = {"/RECORD", "/METADATA", "/INSTALLER", ".pth",
                                          ".cfg",    "/cuda.h",   "/version",   ".python-version"};
    static const char *const parts[] = {"bin/", "shims/", "conda-meta/", "etc/ld.so", "editable"};
    const char *name = base_name(path);
    bool will = is_binary(content) || fatinspect_is_library_name(name) ||
                fatinspect_is_gpu_code_name(name) || fatinspect_is_windows_name(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        will |= ends_with(path, endings[i]) && !(is_bundle(content) && ends_with(path, ".pth"));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        will |= strstr(path, parts[i]) != NULL;
    return will;
}

static bool note_image(struct diagnosis *diagnosis, const struct container *container)
{
    const struct image_settings *settings = &container->settings;
    struct path how =
        container->kind == CONTAINER_IMAGE
            ? fatinspect_path("the image %s for %s, of %s", settings->name, settings->platform,
                              fatinspect_count_text(container->layers.count, "layer").s)
            : fatinspect_path("a %s image", container->kind == CONTAINER_SIF ? "SIF" : "SquashFS");
    bool ok = fatinspect_diagnosis_note_environment(diagnosis, container->request.path, how.s);
    FOR_EACH (warning, container->warnings)
        ok = ok && fatinspect_diagnosis_unchecked(diagnosis, 0, "%s.", *warning);
    return ok;
}

bool fatinspect_open_image(struct diagnosis *diagnosis, const char *path)
{
    fatinspect_scan *scan = diagnosis->scan;
    struct path holder = fatinspect_path("%s", path);
    struct stat status;
    const char *image = diagnosis->options.tag;
    if (stat(path, &status) != 0 && !(image = fatinspect_split_image_name(path, &holder, &status)))
        return true;
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return true;
    diagnosis->unpacking.options = &diagnosis->options;
    diagnosis->progress = PROGRESS(&diagnosis->options, "reading layers", 0);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    struct container_request request = {DIAGNOSIS_TEXT(diagnosis, "%.*s", (int)length, path),
                                        &diagnosis->unpacking,
                                        &scan->spools,
                                        &diagnosis->progress,
                                        true,
                                        diagnosis->options.jobs,
                                        image,
                                        will_open};
    const char *lasting = fatinspect_diagnosis_copy(diagnosis, holder.s);
    fatinspect_error *cause = NULL;
    if (!request.path || !lasting)
        return false;
    if (!fatinspect_container_open(lasting, &request, &scan->examined, &cause))
        return PASS_ON(diagnosis->error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", path));
    if (!(diagnosis->container = scan->examined.container))
        return true;
    diagnosis->root = &diagnosis->container->root;
    return note_image(diagnosis, diagnosis->container);
}

/* Apptainer runs these scripts in turn. Those from 95 on are its own, and set up the shell. */
static bool read_sif_variables(struct diagnosis *diagnosis)
{
    struct folder folder;
    bool ok = fatinspect_root_list(diagnosis->root, SIF_SCRIPTS, &folder, diagnosis->error);
    FOR_EACH (entry, folder.entries) {
        bool is_apptainers =
            ends_with(entry->name, "-base.sh") || starts_with(entry->name, "95-apps") ||
            starts_with(entry->name, "94-appsbase") || starts_with(entry->name, "99-runtimevars");
        if (!ok || is_apptainers || !ends_with(entry->name, ".sh"))
            continue;
        struct path path = fatinspect_path(SIF_SCRIPTS "/%s", entry->name);
        struct contents script;
        bool is_understood = false;
        ok = fatinspect_root_read(diagnosis->root, path.s, &script, diagnosis->error) &&
             (!script.data || fatinspect_run_assignments(script.data, &diagnosis->variables,
                                                         &is_understood, diagnosis->error)) &&
             (is_understood ||
              fatinspect_diagnosis_unchecked(diagnosis, ALL_SYMPTOMS,
                                             "What %s does, beyond setting variables.", path.s));
        diagnosis->may_activate |= !is_understood;
        free(script.data);
    }
    fatinspect_folder_release(&folder);
    return ok;
}

static bool read_variables(struct diagnosis *diagnosis)
{
    const struct container *container = diagnosis->container;
    diagnosis->folder = "";
    diagnosis->knows_variables = container && container->kind != CONTAINER_SQUASHFS;
    if (!diagnosis->knows_variables)
        return fatinspect_diagnosis_unchecked(
            diagnosis, LIBRARY_SYMPTOMS | SYMPTOM_NO_DRIVER,
            "The container's variables, such as LD_LIBRARY_PATH, which its files do not hold.");
    const struct image_settings *settings = &container->settings;
    struct contents *variables = &diagnosis->variables;
    diagnosis->folder = settings->folder ? settings->folder : "";
    diagnosis->may_activate = settings->has_entrypoint;
    bool ok = fatinspect_set_variable(variables, USUAL_PATH, diagnosis->error) &&
              fatinspect_set_variable(variables, "HOME=/root", diagnosis->error);
    for (size_t i = 0; ok && i < settings->variable_count; i++)
        ok = fatinspect_set_variable(variables, settings->variables[i], diagnosis->error);
    return ok && (container->kind != CONTAINER_SIF || read_sif_variables(diagnosis));
}

/* The one that the image starts, else the one on its PATH. */
static struct path python_command(const struct diagnosis *diagnosis)
{
    const char *program = diagnosis->container->settings.program;
    struct path found = {""};
    if (program && starts_with(base_name(program), "python"))
        found = strchr(program, '/') ? fatinspect_diagnosis_absolute(diagnosis, program)
                                     : fatinspect_diagnosis_which(diagnosis, program);
    found = *found.s ? found : fatinspect_diagnosis_which(diagnosis, "python3");
    return *found.s ? found : fatinspect_diagnosis_which(diagnosis, "python");
}

/* Sets `*has_code` if that Python can import any GPU code. */
static bool gather_own_python(struct diagnosis *diagnosis, bool *has_code)
{
    struct path command = python_command(diagnosis);
    struct path python = command;
    enum python_kind kind = fatinspect_follow_python(diagnosis, &python);
    if (kind == PYTHON_NOT_KNOWN)
        return true;
    diagnosis->has_own_python = true;
    bool ok = kind == PYTHON_ENVIRONMENT
                  ? (diagnosis->prefix = fatinspect_diagnosis_copy(diagnosis, python.s)) &&
                        fatinspect_gather_pythons(diagnosis, python.s) &&
                        fatinspect_gather_folder(diagnosis, python.s)
                  : fatinspect_gather_interpreter(diagnosis, python.s);
    if (!ok || !fatinspect_open_binaries(diagnosis))
        return false;
    FOR_EACH (binary, diagnosis->binaries)
        *has_code |= has_gpu_code(*binary);
    return !*has_code || fatinspect_diagnosis_note_environment(
                             diagnosis, fatinspect_root_shown(diagnosis->root, python.s).s,
                             fatinspect_path("its Python, %s", command.s).s);
}

static bool note_other_pythons(struct diagnosis *diagnosis)
{
    char folders[FATINSPECT_TEXT_SIZE / 2];
    struct text list = text_in(folders, sizeof folders);
    FOR_EACH (folder, diagnosis->other_pythons)
        fatinspect_text_join(&list, ", ", "%s", *folder);
    return !list.length ||
           fatinspect_diagnosis_unchecked(
               diagnosis, diagnosis->may_activate ? ALL_SYMPTOMS : 0,
               "The packages of other Pythons, which `fatinspect check` reads too: %s.", folders);
}

bool fatinspect_gather_container(struct diagnosis *diagnosis)
{
    bool has_code = false;
    diagnosis->is_image = true;
    if (!read_variables(diagnosis) ||
        (diagnosis->knows_variables && !gather_own_python(diagnosis, &has_code)) ||
        !fatinspect_gather_folder(diagnosis, "/"))
        return false;
    if (has_code)
        return note_other_pythons(diagnosis);
    /* Then the GPU code is in an environment that something activates. */
    diagnosis->has_own_python = false;
    FOR_EACH (folder, diagnosis->other_pythons)
        if (!fatinspect_gather_folder(diagnosis, *folder))
            return false;
    return true;
}
