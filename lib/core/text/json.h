/*
 * A streaming JSON writer. Inside an array, each `key` is NULL. The tools include this header too,
 * so it uses nothing from the library outside this folder.
 */
#pragma once

#include "core/text/characters.h"

#include <stdio.h>

struct json {
    FILE *out;
    char closers[16]; /* of the objects and arrays that are open */
    size_t depth;
    bool needs_comma;
};

static inline void json_put(struct json *json, const char *text)
{
    fputs_unlocked(text, json->out);
}

/* Returns how many bytes it stands for. */
static inline size_t json_put_escape(FILE *out, const char *at)
{
    uint32_t point;
    size_t length = read_character(at, &point);
    if (!length)
        fprintf(out, "\\\\x%02x", (unsigned char)*at);
    else if (*at == '"' || *at == '\\')
        fprintf(out, "\\%c", *at);
    else
        fprintf(out, "\\u%04x", (unsigned)point);
    return length ? length : 1;
}

static inline void json_put_string(struct json *json, const char *text)
{
    putc_unlocked('"', json->out);
    const char *run = text;
    for (const char *end = text + strlen(text); text < end;) {
        text += skip_simple_text(text, (size_t)(end - text));
        size_t length = *text == '"' || *text == '\\' ? 0 : printable_length(text);
        if (!length && text < end) {
            fwrite_unlocked(run, 1, (size_t)(text - run), json->out);
            length = json_put_escape(json->out, text);
            run = text + length;
        }
        text += length;
    }
    json_put(json, run);
    putc_unlocked('"', json->out);
}

static inline void json_begin_value(struct json *json, const char *key, bool on_new_line)
{
    if (json->needs_comma)
        json_put(json, on_new_line ? "," : ", ");
    if (on_new_line)
        fwrite_unlocked("\n                ", 1, 1 + json->depth, json->out);
    if (key) {
        putc_unlocked('"', json->out);
        json_put(json, key);
        json_put(json, "\": ");
    }
    json->needs_comma = true;
}

static inline void json_open_scope(struct json *json, char opener, char closer)
{
    putc_unlocked(opener, json->out);
    json->closers[json->depth++] = closer;
    json->needs_comma = false;
}

static inline void json_open_object(struct json *json, const char *key)
{
    json_begin_value(json, key, !key && json->depth);
    json_open_scope(json, '{', '}');
}

/* An object in an array that gets no line of its own. */
static inline void json_open_inline_object(struct json *json)
{
    json_begin_value(json, NULL, false);
    json_open_scope(json, '{', '}');
}

static inline void json_open_array(struct json *json, const char *key)
{
    json_begin_value(json, key, false);
    json_open_scope(json, '[', ']');
}

static inline void json_close(struct json *json)
{
    putc_unlocked(json->closers[--json->depth], json->out);
    json->needs_comma = json->depth > 0;
    if (!json->depth)
        putc_unlocked('\n', json->out);
}

/* NULL gives null. Bytes that are not UTF-8 become the text \xNN. */
static inline void json_add_string(struct json *json, const char *key, const char *value)
{
    json_begin_value(json, key, false);
    if (value)
        json_put_string(json, value);
    else
        json_put(json, "null");
}

static inline void json_add_number(struct json *json, const char *key, uint64_t value)
{
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    json_begin_value(json, key, false);
    json_put(json, first);
}

/* A negative value gives null. */
static inline void json_add_optional(struct json *json, const char *key, int64_t value)
{
    if (value < 0)
        json_add_string(json, key, NULL);
    else
        json_add_number(json, key, (uint64_t)value);
}

static inline void json_add_bool(struct json *json, const char *key, bool value)
{
    json_begin_value(json, key, false);
    json_put(json, value ? "true" : "false");
}

/* A version such as 12040, as "12.4"; 0 gives null. */
static inline void json_add_version(struct json *json, const char *key, unsigned version)
{
    char text[24];
    snprintf(text, sizeof text, "%u.%u", version / 1000, version % 1000 / 10);
    json_add_string(json, key, version ? text : NULL);
}

/* Opens the top object, with its schema number; the json_close() that closes it ends the line. */
static inline void json_start(struct json *json, FILE *out)
{
    *json = (struct json){out};
    json_open_object(json, NULL);
    json_add_number(json, "schema", 1);
}
