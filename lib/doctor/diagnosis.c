#include "doctor/diagnosis.h"

#include "doctor/facts/variables.h"
#include "trace/audit/log_format.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *fatinspect_diagnosis_lookup(const char *name, const void *diagnosis)
{
    static const char *const recorded[] = {RECORDED_VARIABLES};
    const struct diagnosis *self = diagnosis;
    for (size_t i = 0; self->run && self->run->program && i < COUNT_OF(recorded); i++) {
        if (!equal(recorded[i], name))
            continue;
        FOR_EACH (variable, self->run->variables)
            if (starts_with(*variable, name) && (*variable)[strlen(name)] == '=')
                return *variable + strlen(name) + 1;
        return NULL;
    }
    return self->request.pid || self->is_image ? fatinspect_find_variable(&self->variables, name)
                                               : getenv(name);
}

const char *fatinspect_diagnosis_variable(const struct diagnosis *diagnosis, const char *name)
{
    const char *value = fatinspect_diagnosis_lookup(name, diagnosis);
    return value && *value ? value : NULL;
}

struct path fatinspect_diagnosis_absolute(const struct diagnosis *diagnosis, const char *path)
{
    return *path == '/' ? fatinspect_path("%s", path)
                        : fatinspect_path("%s/%s", diagnosis->folder, path);
}

struct path fatinspect_diagnosis_which(const struct diagnosis *diagnosis, const char *name)
{
    struct path folder;
    const char *list = fatinspect_diagnosis_variable(diagnosis, "PATH");
    while (fatinspect_path_next(&list, ":", &folder)) {
        struct stat status;
        struct path path =
            fatinspect_path("%s/%s", fatinspect_diagnosis_absolute(diagnosis, folder.s).s, name);
        if (fatinspect_root_stat(diagnosis->root, path.s, &status) && S_ISREG(status.st_mode) &&
            (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            return path;
    }
    return (struct path){""};
}

struct path fatinspect_diagnosis_locate(const struct diagnosis *diagnosis, const char *command)
{
    return strchr(command, '/') ? fatinspect_diagnosis_absolute(diagnosis, command)
                                : fatinspect_diagnosis_which(diagnosis, command);
}

bool fatinspect_script_path(const char **text, struct path *path)
{
    while (fatinspect_path_next(text, " \t\r\n\"'=:;()", path)) {
        if (*path->s == '/')
            return true;
        if (*path->s == '#' && *text && (*text)[-1] != '\n')
            *text = strchr(*text, '\n');
    }
    return false;
}

const char *fatinspect_diagnosis_copy(struct diagnosis *diagnosis, const char *text)
{
    return fatinspect_arena_copy(&diagnosis->arena, text, diagnosis->error);
}

const char *fatinspect_diagnosis_shown(struct diagnosis *diagnosis, const char *path)
{
    return fatinspect_diagnosis_copy(diagnosis, fatinspect_root_shown(diagnosis->root, path).s);
}

void *fatinspect_diagnosis_alloc(struct diagnosis *diagnosis, size_t count, size_t size)
{
    return fatinspect_arena_alloc(&diagnosis->arena, count, size, diagnosis->error);
}

const fatinspect_layer *fatinspect_layer_at(const struct diagnosis *diagnosis, const char *shown)
{
    const struct root *root = diagnosis->root;
    const struct stored_file *file = diagnosis->container && shown && starts_with(shown, root->name)
                                         ? fatinspect_root_stored(root, shown + strlen(root->name))
                                         : NULL;
    return file && S_ISREG(file->mode) ? file->store->layer : NULL;
}

bool fatinspect_diagnosis_add_fact(struct diagnosis *diagnosis, fatinspect_fact fact)
{
    const char **strings[] = {&fact.path, &fact.package, &fact.note};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i] && !(*strings[i] = fatinspect_arena_copy(&diagnosis->report->arena,
                                                                 *strings[i], diagnosis->error)))
            return false;
    fact.layer = fatinspect_layer_at(diagnosis, fact.path);
    return PUSH(diagnosis->facts, fact, diagnosis->error);
}

bool fatinspect_diagnosis_note(struct diagnosis *diagnosis, fatinspect_topic topic,
                               const char *path, const char *format, ...)
{
    struct words note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.s, sizeof note.s, format, arguments);
    va_end(arguments);
    return fatinspect_diagnosis_add_fact(diagnosis, (fatinspect_fact){topic, path, .note = note.s});
}

bool fatinspect_diagnosis_unchecked(struct diagnosis *diagnosis, unsigned symptoms,
                                    const char *format, ...)
{
    diagnosis->unchecked |= symptoms;
    char note[FATINSPECT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    return fatinspect_diagnosis_note(diagnosis, FATINSPECT_TOPIC_UNCHECKED, NULL, "%s", note);
}

void *fatinspect_diagnosis_keep_first(struct diagnosis *diagnosis, struct map *map, const char *key,
                                      void *value)
{
    void **slot = fatinspect_map_slot(map, key, diagnosis->error);
    if (slot && !*slot)
        *slot = value;
    return slot ? *slot : NULL;
}
