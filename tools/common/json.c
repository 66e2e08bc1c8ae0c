#include "common/json.h"

#include "common/output.h"

#include <string.h>

static struct {
    char closers[16];
    size_t depth;
    bool needs_comma;
} writer;

static void put(const char *text)
{
    fputs_unlocked(text, stdout);
}

/* Returns how many bytes it stands for. */
static size_t put_escape(const char *at)
{
    uint32_t point;
    size_t length = read_character(at, &point);
    if (!length)
        printf("\\\\x%02x", (unsigned char)*at);
    else if (*at == '"' || *at == '\\')
        printf("\\%c", *at);
    else
        printf("\\u%04x", (unsigned)point);
    return length ? length : 1;
}

static void put_string(const char *text)
{
    putchar_unlocked('"');
    const char *run = text;
    for (const char *end = text + strlen(text); text < end;) {
        text += skip_simple_text(text, (size_t)(end - text));
        size_t length = *text == '"' || *text == '\\' ? 0 : printable_length(text);
        if (!length && text < end) {
            fwrite_unlocked(run, 1, (size_t)(text - run), stdout);
            length = put_escape(text);
            run = text + length;
        }
        text += length;
    }
    put(run);
    putchar_unlocked('"');
}

static void begin_value(const char *key, bool on_new_line)
{
    if (writer.needs_comma)
        put(on_new_line ? "," : ", ");
    if (on_new_line)
        fwrite_unlocked("\n                ", 1, 1 + writer.depth, stdout);
    if (key) {
        putchar_unlocked('"');
        put(key);
        put("\": ");
    }
    writer.needs_comma = true;
}

static void open_scope(char opener, char closer)
{
    putchar_unlocked(opener);
    writer.closers[writer.depth++] = closer;
    writer.needs_comma = false;
}

void json_start(void)
{
    json_object(NULL);
    json_number("schema", 1);
}

void json_object(const char *key)
{
    begin_value(key, !key && writer.depth);
    open_scope('{', '}');
}

void json_inline_object(void)
{
    begin_value(NULL, false);
    open_scope('{', '}');
}

void json_array(const char *key)
{
    begin_value(key, false);
    open_scope('[', ']');
}

void json_end(void)
{
    putchar_unlocked(writer.closers[--writer.depth]);
    writer.needs_comma = writer.depth > 0;
    if (!writer.depth)
        putchar_unlocked('\n');
}

void json_string(const char *key, const char *value)
{
    begin_value(key, false);
    if (value)
        put_string(value);
    else
        put("null");
}

void json_number(const char *key, uint64_t value)
{
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    begin_value(key, false);
    put(first);
}

void json_optional(const char *key, int64_t value)
{
    if (value < 0)
        json_string(key, NULL);
    else
        json_number(key, (uint64_t)value);
}

void json_bool(const char *key, bool value)
{
    begin_value(key, false);
    put(value ? "true" : "false");
}

void json_version(const char *key, unsigned version)
{
    json_string(key, version ? version_text(version).s : NULL);
}
