#include "package/python_record.h"

#include "core/base/text.h"

static bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* A path with a comma or the like stands in quotes, and its own quotes are doubled. */
bool fatinspect_next_record_line(struct bytes record, struct record_line *line)
{
    size_t at = line->end;
    size_t length = 0;
    while (is_line_end(u8_at(record, at)))
        at++;
    if (at >= record.size)
        return false;
    bool is_quoted = record.data[at] == '"';
    for (at += is_quoted; at < record.size; at++) {
        uint8_t byte = record.data[at];
        if (!is_quoted && (byte == ',' || is_line_end(byte)))
            break;
        if (is_quoted && byte == '"' && u8_at(record, ++at) != '"')
            break;
        if (length < sizeof line->path.s)
            line->path.s[length++] = (char)byte;
    }
    line->path.s[length < sizeof line->path.s ? length : 0] = '\0'; /* no file has so long a path */
    line->start = at;
    while (at < record.size && !is_line_end(record.data[at]))
        at++;
    line->end = at;
    line->size = at > line->start && is_digit(record.data[at - 1]) ? 0 : -1;
    for (int64_t unit = 1;
         at > line->start && is_digit(record.data[--at]) && unit < INT64_MAX / 100; unit *= 10)
        line->size += unit * (record.data[at] - '0');
    return true;
}
