/* Writes the advice that changes where the loader looks for libraries, such as LD_LIBRARY_PATH. */
#include "doctor/explain/remedies.h"

struct words fatinspect_step_to_folders_like(const struct diagnosis *diagnosis,
                                             const struct need *need)
{
    struct words folders;
    struct text list = text_in(folders.s, sizeof folders.s);
    fatinspect_text_add(&list, "%s", fatinspect_path_folder(need->off_path->path).s);
    if (fatinspect_is_windows_name(need->name))
        return fatinspect_words("Add %s to PATH.", folders.s);
    FOR_EACH_MISSING (other, need) {
        struct path folder = fatinspect_path_folder(other->off_path ? other->off_path->path : "");
        if (other->off_path && !strstr(folders.s, folder.s) &&
            list.length + strlen(folder.s) < FATINSPECT_TEXT_SIZE / 2 - 8)
            fatinspect_text_add(&list, ":%s", folder.s);
    }
    if (diagnosis->knows_variables)
        return fatinspect_words("Add %s to LD_LIBRARY_PATH, %s.", folders.s,
                                is_sif(diagnosis) ? "in %environment"
                                                  : "with ENV in the Dockerfile");
    /* An empty entry would stand for the working folder. */
    return fatinspect_words(
        "Run `export LD_LIBRARY_PATH=%s%s`.", fatinspect_quoted(folders.s).s,
        fatinspect_diagnosis_variable(diagnosis, "LD_LIBRARY_PATH") ? ":$LD_LIBRARY_PATH" : "");
}

struct words fatinspect_step_off_variable(const struct diagnosis *diagnosis, const char *variable,
                                          const char *entry)
{
    const char *value = fatinspect_diagnosis_variable(diagnosis, variable);
    if (!value || diagnosis->is_image)
        return fatinspect_words("Remove %s from %s.", entry, variable);
    struct words rest;
    struct text list = text_in(rest.s, sizeof rest.s);
    for (struct path item; fatinspect_path_next(&value, ":", &item);)
        if (*item.s && !equal(item.s, entry))
            fatinspect_text_join(&list, ":", "%s", item.s);
    if (strstr(rest.s, entry) && strchr(rest.s, ' '))
        return fatinspect_words("Remove %s from %s.", entry, variable);
    return list.length ? fatinspect_words("Run `export %s=%s`, which leaves out %s.", variable,
                                          fatinspect_quoted(rest.s).s, entry)
                       : fatinspect_words("Run `unset %s`.", variable);
}

struct words fatinspect_step_past_copy(const struct diagnosis *diagnosis, const struct need *need)
{
    if (need->entry)
        return fatinspect_step_off_variable(diagnosis, need->through, need->entry);
    if (need->bundled && !equal(need->through, "an earlier load")) {
        struct need moved = {
            .name = need->name, .package = need->package, .off_path = need->bundled};
        return fatinspect_step_to_folders_like(diagnosis, &moved);
    }
    return fatinspect_words("Import %s before the module that loads the other copy.",
                            owner_name(need->user));
}

struct words fatinspect_step_to_link(const char *target, const char *name)
{
    struct path folder = fatinspect_path_folder(target);
    return fatinspect_words(
        "Run `ln -s %s %s`, and make sure that this folder is in LD_LIBRARY_PATH.",
        fatinspect_quoted(target).s,
        fatinspect_quoted(fatinspect_path("%s/%s", folder.s, name).s).s);
}
