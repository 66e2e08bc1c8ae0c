/* Reads and writes the text of a baseline file. */
#include "gate/baseline.h"

#include "core/base/text.h"
#include "core/io/text_file.h"
#include "report/stable_name.h"

#include <stdio.h>
#include <stdlib.h>

#define FORMAT_NAME "fatinspect-baseline"
#define ORIGIN_WORD "in "

enum {
    LARGEST_BASELINE = 256 * 1024 * 1024,
    LONGEST_ORIGIN = 16 * 1024 /* each line keeps a copy */
};

static const char explanation[] =
    "# Findings that `fatinspect check --baseline` accepts. Delete a line to enforce it again.\n"
    "# FILE CODE SUBJECT KERNEL, with - for none, and the worst AMOUNT that is accepted\n";

void fatinspect_baseline_release(struct baseline *baseline)
{
    free(baseline->origins.items);
    free(baseline->lines.items);
    fatinspect_arena_release(&baseline->arena);
}

/*
 * Leaves single spaces between the fields and drops a comment, in place. Returns the field count.
 */
static size_t tidy(char *line)
{
    size_t fields = 0;
    char *out = line;
    for (const char *at = line; *(at += strspn(at, " \t")) && *at != '#'; fields++) {
        size_t length = strcspn(at, " \t");
        if (fields)
            *out++ = ' ';
        out = (char *)memmove(out, at, length) + length;
        at += length;
    }
    *out = '\0';
    return fields;
}

static bool read_heading(const char *line, struct baseline *baseline, fatinspect_error **error)
{
    if (!starts_with(line, FORMAT_NAME " "))
        return DAMAGED(error, NO_OFFSET,
                       "not a baseline: it must start with '" FORMAT_NAME "' and a version");
    const char *version = line + strlen(FORMAT_NAME " ");
    baseline->version = (unsigned)(*version - '0');
    return (baseline->version >= 1 && baseline->version <= NEWEST_BASELINE && !version[1]) ||
           FAIL(error, FATINSPECT_UNSUPPORTED, "'%.40s' needs a newer fatinspect", line);
}

static bool add_line(struct baseline *baseline, char *line, fatinspect_error **error)
{
    char *rest = strchr(line, ' ');
    *rest++ = '\0';
    if (baseline->version == 1) /* its names may have hashes that were not known then */
        fatinspect_make_name_stable(line);
    size_t count = baseline->origins.count;
    const char *whole = fatinspect_arena_printf(&baseline->arena, error, "%s %s %s",
                                                count ? baseline->origins.items[count - 1] : "-",
                                                *line ? line : "-", rest);
    if (baseline->arena.total > 4 * (size_t)LARGEST_BASELINE)
        return FAIL(error, FATINSPECT_OVER_LIMIT, "its lines need more than 1 GiB of memory");
    return whole && PUSH(baseline->lines, whole, error);
}

bool fatinspect_baseline_amount(const char *field, uint64_t *amount)
{
    *amount = UINT64_MAX;
    return equal(field, ANY_AMOUNT) || fatinspect_size_from_words(field, amount);
}

static bool read_line(char *line, size_t number, struct baseline *baseline,
                      fatinspect_error **error)
{
    size_t fields = tidy(line);
    if (!fields)
        return true;
    if (!baseline->version)
        return read_heading(line, baseline, error);
    if (baseline->version > 1 && fields == 2 && starts_with(line, ORIGIN_WORD) &&
        strlen(line) < LONGEST_ORIGIN)
        return PUSH(baseline->origins, line + strlen(ORIGIN_WORD), error);
    uint64_t amount;
    if (fields == BASELINE_FIELD_COUNT + 1 && baseline->version >= FIRST_WITH_AMOUNTS) {
        if (!fatinspect_baseline_amount(strrchr(line, ' ') + 1, &amount))
            return DAMAGED(error, NO_OFFSET,
                           "line %zu should end with a number, a size such as 10MB, or " ANY_AMOUNT,
                           number);
    } else if (fields != BASELINE_FIELD_COUNT) {
        return DAMAGED(error, NO_OFFSET, "line %zu should have the form FILE CODE SUBJECT KERNEL",
                       number);
    }
    return add_line(baseline, line, error);
}

static void sort(struct baseline *baseline)
{
    baseline->origins.count =
        fatinspect_sort_distinct(baseline->origins.items, baseline->origins.count);
    baseline->lines.count = fatinspect_sort_distinct(baseline->lines.items, baseline->lines.count);
}

bool fatinspect_baseline_parse(const char *text, struct baseline *baseline,
                               fatinspect_error **error)
{
    char *rest = fatinspect_arena_copy(&baseline->arena, text, error);
    for (size_t number = 1; rest && *rest; number++) {
        char *line = rest;
        char *end = line + strcspn(line, "\r\n");
        rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (!read_line(line, number, baseline, error))
            return false;
    }
    sort(baseline);
    return rest && (baseline->version || read_heading("", baseline, error));
}

bool fatinspect_baseline_load(const char *path, struct baseline *baseline, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    char *text = fatinspect_read_text_file(path, LARGEST_BASELINE, &cause);
    bool ok = text && fatinspect_baseline_parse(text, baseline, &cause);
    free(text);
    return ok || PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", path));
}

size_t fatinspect_baseline_seek(const struct baseline *baseline, const char *start)
{
    size_t first = 0;
    for (size_t end = baseline->lines.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(baseline->lines.items[middle], start) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Writes the lines of one origin, without its name. */
static char *put_lines(char *out, const struct baseline *baseline, const char *origin)
{
    size_t length = strlen(origin);
    for (size_t i = fatinspect_baseline_seek(baseline, origin); i < baseline->lines.count; i++) {
        const char *line = baseline->lines.items[i];
        if (strncmp(line, origin, length) != 0 || line[length] != ' ')
            break;
        out = stpcpy(stpcpy(out, line + length + 1), "\n");
    }
    return out;
}

bool fatinspect_baseline_save(const char *path, struct baseline *baseline, fatinspect_error **error)
{
    sort(baseline);
    size_t size = sizeof FORMAT_NAME " 1\n" + strlen(explanation);
    FOR_EACH (origin, baseline->origins)
        size += strlen("\n" ORIGIN_WORD "\n") + strlen(*origin);
    FOR_EACH (line, baseline->lines)
        size += strlen(*line);
    char *text = fatinspect_arena_alloc(&baseline->arena, size, 1, error);
    if (!text)
        return false;
    char *out = text + snprintf(text, size, FORMAT_NAME " %d\n%s", NEWEST_BASELINE, explanation);
    out = put_lines(out, baseline, "-");
    FOR_EACH (origin, baseline->origins)
        out = put_lines(stpcpy(stpcpy(stpcpy(out, "\n" ORIGIN_WORD), *origin), "\n"), baseline,
                        *origin);
    return fatinspect_save(path, text, (size_t)(out - text), FATINSPECT_SAVE_ATOMIC, error);
}

const char *fatinspect_baseline_escape(const char *field, struct arena *arena,
                                       fatinspect_error **error)
{
    if (!field || !*field)
        return "-";
    char *escaped = fatinspect_arena_alloc(arena, 3 * strlen(field) + 1, 1, error);
    char *out = escaped;
    for (const char *c = field; escaped && *c; c++) {
        if (*c > ' ' && *c < 0x7f && *c != '%' && *c != '#' && !equal(field, "-"))
            *out++ = *c;
        else
            out += snprintf(out, 4, "%%%02X", (uint8_t)*c);
    }
    return escaped;
}
