#include "doctor/diagnosis.h"

#include "doctor/variables.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *fatinspect_diagnosis_lookup(const char *name, const void *diagnosis)
{
    const struct diagnosis *self = diagnosis;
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

/* The layer that brought the file at a path that is shown, or NULL. Accepts NULL. */
static const fatinspect_layer *layer_at(const struct diagnosis *diagnosis, const char *shown)
{
    const struct root *root = diagnosis->root;
    const struct stored_file *file = diagnosis->container && shown && starts_with(shown, root->name)
                                         ? fatinspect_root_stored(root, shown + strlen(root->name))
                                         : NULL;
    return file && S_ISREG(file->mode) ? file->store->layer : NULL;
}

bool fatinspect_diagnosis_add_finding(struct diagnosis *diagnosis, struct finding_details details,
                                      const char *format, ...)
{
    bool is_cause = details.symptoms & diagnosis->told.symptoms;
    if (details.only_if_cause && !is_cause)
        return true;
    details.severity = MAX(details.severity, fatinspect_kind_of(details.code)->severity);
    if (details.error_if_cause && is_cause)
        details.severity = FATINSPECT_SEVERITY_ERROR;
    if (details.binary) {
        details.package = details.package ? details.package : details.binary->package;
        details.path = details.path ? details.path : details.binary->shown;
        details.is_supplied |= is_nvidia_library(details.binary);
    }
    char message[2 * FATINSPECT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fatinspect_finding finding = {
        .code = details.code,
        .severity = details.severity,
        .path = details.path,
        .subject = details.subject,
        .package = details.package ? details.package->label : NULL,
        .remedy = details.remedy,
        .layer = layer_at(diagnosis, details.path),
        .kernels = details.kernels,
        .intent = details.gap ? details.gap->intent : FATINSPECT_INTENT_NO_GAP,
        .evidence = details.gap ? details.gap->evidence : FATINSPECT_EVIDENCE_NONE,
        .file =
            details.binary && details.path == details.binary->shown ? details.binary->file : NULL,
    };
    if (!fatinspect_report_add(diagnosis->report, finding, diagnosis->error, "%s", message))
        return false;
    details.subject = diagnosis->report->findings.items[diagnosis->details.count].subject;
    return PUSH(diagnosis->details, details, diagnosis->error);
}

bool fatinspect_diagnosis_say_it(struct diagnosis *diagnosis, struct finding_details details,
                                 const char *format, ...)
{
    char predicate[2 * FATINSPECT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(predicate, sizeof predicate, format, arguments);
    va_end(arguments);
    details.predicate = DIAGNOSIS_TEXT(diagnosis, "%s", predicate);
    return fatinspect_diagnosis_add_finding(diagnosis, details, "It %s", predicate);
}

bool fatinspect_diagnosis_failure(struct diagnosis *diagnosis, const char *shown,
                                  const struct binary *binary, fatinspect_error *cause)
{
    const fatinspect_file named = {.path = shown};
    if (!fatinspect_report_failure(diagnosis->report, &named, cause, diagnosis->error))
        return false;
    fatinspect_finding *finding = &diagnosis->report->findings.items[diagnosis->details.count];
    struct finding_details details = {finding->code, finding->severity, binary,
                                      binary ? binary->package : NULL};
    if (fatinspect_error_code(cause) == FATINSPECT_DAMAGED)
        details.symptoms = SYMPTOM_BAD_IMAGE | SYMPTOM_MISSING_LIBRARY;
    finding->file = binary ? binary->file : NULL;
    finding->layer = layer_at(diagnosis, shown);
    diagnosis->unread++;
    if (details.package)
        finding->package = fatinspect_arena_copy(&diagnosis->report->arena, details.package->label,
                                                 diagnosis->error);
    return (!details.package || finding->package) &&
           PUSH(diagnosis->details, details, diagnosis->error);
}

bool fatinspect_diagnosis_unreadable(struct diagnosis *diagnosis, const char *path, int failure)
{
    struct path shown = fatinspect_root_shown(diagnosis->root, path);
    fatinspect_error *cause = NULL;
    fatinspect_error_set_errno(&cause, FATINSPECT_UNREADABLE, failure, "%s: cannot read", shown.s);
    return fatinspect_diagnosis_failure(diagnosis, shown.s, NULL, cause);
}

bool fatinspect_diagnosis_add_fact(struct diagnosis *diagnosis, fatinspect_fact fact)
{
    const char **strings[] = {&fact.path, &fact.package, &fact.note};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i] && !(*strings[i] = fatinspect_arena_copy(&diagnosis->report->arena,
                                                                 *strings[i], diagnosis->error)))
            return false;
    fact.layer = layer_at(diagnosis, fact.path);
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
