#include "doctor/facts/image.h"

#include "doctor/facts/python.h"
#include "package/scan.h"

/* What a diagnosis reads. A miss costs time, and changes no answer. */
static bool will_open(const char *path, enum content content)
{
    static const char *const endings[] = {"/RECORD", "/METADATA", "/INSTALLER", ".pth",
                                          ".cfg",    "/cuda.h",   "/version",   ".python-version",
                                          ".sh",     "etc/passwd"};
    static const char *const parts[] = {"bin/",      "shims/",   "conda-meta/",
                                        "etc/ld.so", "editable", "entrypoint"};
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
    struct words how =
        container->kind == CONTAINER_IMAGE
            ? fatinspect_words("the container image %s for %s, with %s", settings->name,
                               settings->platform,
                               fatinspect_count_text(container->layers.count, "layer").s)
            : fatinspect_words("a %s image", container->kind == CONTAINER_SIF ? "SIF" : "SquashFS");
    bool ok = fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT,
                                        container->request.path, "%s", how.s);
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

static bool start_container(struct diagnosis *diagnosis, struct startup *startup)
{
    const struct container *container = diagnosis->container;
    const char *chosen = diagnosis->request.python;
    diagnosis->folder = "";
    diagnosis->knows_variables = container && container->kind != CONTAINER_SQUASHFS;
    bool ok =
        diagnosis->knows_variables
            ? fatinspect_follow_startup(diagnosis, startup)
            : fatinspect_diagnosis_unchecked(diagnosis, LIBRARY_SYMPTOMS | SYMPTOM_NO_DRIVER,
                                             "The container's environment variables, such as "
                                             "LD_LIBRARY_PATH. They are not stored in its files.");
    if (!ok || !chosen)
        return ok;
    *startup = (struct startup){fatinspect_diagnosis_locate(diagnosis, chosen)};
    return is_regular_file(diagnosis, startup->python.s) ||
           FAIL(diagnosis->error, FATINSPECT_INVALID_ARGUMENT,
                "%s has no Python at '%.500s'; give the path that the interpreter has inside the "
                "container",
                diagnosis->request.prefix, chosen);
}

/* Sets `*has_code` if that Python can import any GPU code. */
static bool gather_own_python(struct diagnosis *diagnosis, struct path command, bool *has_code)
{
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
    return !*has_code ||
           fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_ENVIRONMENT,
                                     fatinspect_root_shown(diagnosis->root, python.s).s,
                                     "its Python, %s", command.s);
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
               "The packages of other Pythons: %s. Use --python to choose one.", folders);
}

bool fatinspect_gather_container(struct diagnosis *diagnosis)
{
    struct startup startup = {.may_be_another = false};
    bool has_code = false;
    diagnosis->is_image = true;
    if (!start_container(diagnosis, &startup) ||
        !gather_own_python(diagnosis, startup.python, &has_code) ||
        !fatinspect_gather_folder(diagnosis, "/"))
        return false;
    if ((has_code && !startup.may_be_another) || diagnosis->request.python)
        return note_other_pythons(diagnosis);
    /* Then the program may run in an environment that something activates. */
    diagnosis->has_own_python = false;
    FOR_EACH (folder, diagnosis->other_pythons)
        if (!fatinspect_gather_folder(diagnosis, *folder))
            return false;
    return !has_code || !diagnosis->other_pythons.count ||
           fatinspect_diagnosis_unchecked(diagnosis, 0,
                                          "Which Python the container starts. All Pythons were "
                                          "examined. Use --python to choose one.");
}
