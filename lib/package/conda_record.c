#include "package/conda_record.h"

#include "core/base/text.h"
#include "tree/jansson.h"

bool fatinspect_can_read_conda_records(fatinspect_error **error)
{
    return fatinspect_jansson(error) != NULL;
}

struct reader {
    struct bytes rest;
    fatinspect_error **error;
};

/* Moves past white space and then `mark`, if that comes next. */
static bool take_mark(struct reader *reader, uint8_t mark)
{
    struct bytes taken;
    while (is_space(u8_at(reader->rest, 0)))
        bytes_take(&reader->rest, 1, &taken);
    return u8_at(reader->rest, 0) == mark && bytes_take(&reader->rest, 1, &taken);
}

static bool expect_mark(struct reader *reader, uint8_t mark)
{
    return take_mark(reader, mark) ||
           DAMAGED(reader->error, NO_OFFSET, "it is not valid JSON: '%c' expected", mark);
}

/* The result has no other owner, so json_delete() releases it. NULL on failure. */
static json_t *take_value(struct reader *reader)
{
    return fatinspect_json_parse(&reader->rest,
                                 JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL,
                                 reader->error);
}

/* Reads one key and its value. If that is the list of files, it sets `*files` to it. */
static bool take_member(struct reader *reader, json_t **files)
{
    json_t *key = take_value(reader);
    json_t *value = key && expect_mark(reader, ':') ? take_value(reader) : NULL;
    bool ok = value != NULL;
    const char *name = ok ? fatinspect_jansson(NULL)->string_value(key) : NULL;
    if (name && (equal(name, "files") || equal(name, "paths") || equal(name, "paths_data")))
        *files = value;
    else
        fatinspect_jansson(NULL)->delete (value);
    fatinspect_jansson(NULL)->delete (key);
    return ok;
}

/*
 * The hashes that follow the list of files make up most of a record, and would take most of the
 * time of a diagnosis to parse. So Jansson is given one member at a time, until that list is found.
 */
bool fatinspect_conda_record_read(struct bytes record, conda_file_fn receive, void *data,
                                  fatinspect_error **error)
{
    if (!fatinspect_jansson(error))
        return false;
    struct reader reader = {record, error};
    json_t *files = NULL;
    if (!expect_mark(&reader, '{'))
        return false;
    for (bool is_first = true; !files && !take_mark(&reader, '}'); is_first = false)
        if ((!is_first && !expect_mark(&reader, ',')) || !take_member(&reader, &files))
            return false;
    const struct jansson *json = fatinspect_jansson(NULL);
    const json_t *list = json_is_object(files) ? json->object_get(files, "paths") : files;
    const json_t *item;
    for (size_t i = 0; (item = json->array_get(list, i)); i++) {
        const char *path =
            json_is_object(item) ? json_text_at(json, item, "_path") : json->string_value(item);
        if (path)
            receive(path, data);
    }
    json->delete (files);
    return true;
}
