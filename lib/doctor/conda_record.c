#include "doctor/conda_record.h"

#include "base/text.h"
#include "io/jansson.h"

const char *fatinspect_conda_reader_problem(void)
{
    return *fatinspect_jansson()->problem ? fatinspect_jansson()->problem : NULL;
}

struct reader {
    struct bytes record;
    size_t at;
    fatinspect_error **error;
};

/* Moves past white space and then `mark`, if that comes next. */
static bool take_mark(struct reader *reader, uint8_t mark)
{
    while (is_space(u8_at(reader->record, reader->at)))
        reader->at++;
    bool found = u8_at(reader->record, reader->at) == mark;
    reader->at += found;
    return found;
}

static bool expect_mark(struct reader *reader, uint8_t mark)
{
    return take_mark(reader, mark) ||
           DAMAGED(reader->error, reader->at, "its JSON is corrupt: '%c' expected", mark);
}

/* The result has no other owner, so json_delete() releases it. NULL on failure. */
static json_t *take_value(struct reader *reader)
{
    json_error_t cause;
    json_t *value = fatinspect_jansson()->loadb(
        (const char *)reader->record.data + reader->at, reader->record.size - reader->at,
        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &cause);
    reader->at += (size_t)cause.position;
    if (value)
        return value;
    /* Where an allocation fails, Jansson often gives no text. */
    if (!*cause.text || json_error_code(&cause) == json_error_out_of_memory)
        return allocated(NULL, reader->error);
    (void)DAMAGED(reader->error, reader->at, "its JSON is corrupt: %s", cause.text);
    return NULL;
}

/* Reads one key and its value. If that is the list of files, it sets `*files` to it. */
static bool take_member(struct reader *reader, json_t **files)
{
    json_t *key = take_value(reader);
    json_t *value = key && expect_mark(reader, ':') ? take_value(reader) : NULL;
    bool ok = value != NULL;
    if (ok && json_is_string(key) && equal(fatinspect_jansson()->string_value(key), "files"))
        *files = value;
    else
        fatinspect_jansson()->delete (value);
    fatinspect_jansson()->delete (key);
    return ok;
}

/*
 * The hashes that follow the list of files make up most of a record, and would take most of the
 * time of a diagnosis to parse. So Jansson is given one member at a time, until that list is found.
 */
bool fatinspect_conda_record_read(struct bytes record, conda_file_fn receive, void *data,
                                  fatinspect_error **error)
{
    if (fatinspect_conda_reader_problem())
        return FAIL(error, FATINSPECT_UNSUPPORTED, "%s", fatinspect_jansson()->problem);
    struct reader reader = {record, .error = error};
    json_t *files = NULL;
    if (!expect_mark(&reader, '{'))
        return false;
    for (bool is_first = true; !files && !take_mark(&reader, '}'); is_first = false)
        if ((!is_first && !expect_mark(&reader, ',')) || !take_member(&reader, &files))
            return false;
    const json_t *path;
    for (size_t i = 0; (path = fatinspect_jansson()->array_get(files, i)); i++)
        if (json_is_string(path))
            receive(fatinspect_jansson()->string_value(path), data);
    fatinspect_jansson()->delete (files);
    return true;
}
