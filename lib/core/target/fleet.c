#include "core/target/fleet.h"

#include "core/base/map.h"
#include "core/io/text_file.h"

#include <stdlib.h>

enum {
    LARGEST_FILE = 64 << 20,
    MOST_KINDS = 1024, /* of GPU and driver */
    MOST_COLUMNS = 64
};

struct parser {
    fatinspect_fleet *fleet;
    size_t name_column, driver_column, capability_column; /* MOST_COLUMNS if there is none */
    const char *separator; /* that the heading has; NULL if there was none */
    struct map known; /* by the fields of a row, as they were written: the index of its device */
};

static char *trimmed(char *text)
{
    static const char padding[] = " \t\r\"";
    text += strspn(text, padding);
    for (size_t end = strlen(text); end && strchr(padding, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

/* pdsh, clush and srun --label put the machine in front. */
static char *without_host(char *line)
{
    line += strspn(line, " \t");
    size_t length = strcspn(line, " \t,;");
    return length && line[length - 1] == ':' ? line + length : line;
}

/* A heading may have spaces for underscores, and any case. */
static size_t column_of(char *const *fields, size_t count, const char *heading)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (heading[at] && (fields[i][at] == ' ' ? '_' : lower(fields[i][at])) == heading[at])
            at++;
        if (!heading[at] && !fields[i][at])
            return i;
    }
    return MOST_COLUMNS;
}

static bool read_heading(struct parser *parser, char *const *fields, size_t count,
                         const char *separator)
{
    size_t name = MIN(column_of(fields, count, "name"), column_of(fields, count, "gpu_name"));
    size_t capability = column_of(fields, count, "compute_cap");
    if (MIN(name, capability) < count)
        *parser = (struct parser){parser->fleet,
                                  name < count ? name : capability,
                                  column_of(fields, count, "driver_version"),
                                  capability,
                                  separator,
                                  parser->known};
    return MIN(name, capability) < count;
}

/* The capability serves where the name is not known. Where both are, they must agree. */
static fatinspect_device *device_of(const char *name, char *capability, const char *driver,
                                    fatinspect_error **error)
{
    char *comma = strchr(capability, ',');
    if (comma) /* as a spreadsheet writes 8.6 in many countries */
        *comma = '.';
    fatinspect_device *stated =
        is_digit(*capability)
            ? fatinspect_device_new(fatinspect_words("%.30s%s@%.200s", capability,
                                                     strchr(capability, '.') ? "" : ".0", driver)
                                        .s,
                                    NULL)
            : NULL;
    fatinspect_device *named = fatinspect_device_new(
        fatinspect_words("%.300s@%.200s", name, driver).s, stated ? NULL : error);
    if (named && stated && named->arch != stated->arch) {
        (void)FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                   "%.100s is %s, but its compute_cap says %.30s; correct one of them", name,
                   named->target.s, capability);
        fatinspect_device_free(named);
        named = NULL;
    } else if (!named) {
        return stated;
    }
    fatinspect_device_free(stated);
    return named;
}

/* Takes over `device`, which is NULL after a failure. */
static bool find_or_add(fatinspect_fleet *fleet, fatinspect_device *device, size_t *index,
                        fatinspect_error **error)
{
    const fatinspect_device *all = fleet->devices.items;
    for (*index = 0; device && *index < fleet->devices.count; ++*index)
        if (equal(all[*index].name, device->name) &&
            fatinspect_devices_are_alike(&all[*index], device))
            break;
    bool ok = device && (*index < fleet->devices.count ||
                         ((*index < MOST_KINDS ||
                           FAIL(error, FATINSPECT_OVER_LIMIT,
                                "a fleet may have at most %d kinds of machine", MOST_KINDS)) &&
                          PUSH(fleet->devices, *device, error)));
    fatinspect_device_free(device);
    return ok;
}

/* Spreadsheets write no-break spaces, and files that were joined have a byte order mark each. */
static void blank_out(char *line, const char *sign)
{
    char *out = line;
    while (*line) {
        bool is_sign = starts_with(line, sign);
        *out++ = is_sign ? ' ' : *line;
        line += is_sign ? strlen(sign) : 1;
    }
    *out = '\0';
}

static bool read_line(struct parser *parser, char *line, fatinspect_error **error)
{
    char *fields[MOST_COLUMNS];
    size_t count = 0;
    blank_out(line, "\xc2\xa0");
    blank_out(line, UTF8_BOM);
    line = without_host(line);
    line += strspn(line, " ");
    if (!line[strspn(line, " \t\r,;\"")] || *line == '#' || starts_with(line, "sep="))
        return true;
    /* A comma may also be in a number, and a tab may be padding. */
    const char *separator = strchr(line, ';')                   ? ";"
                            : line[strcspn(line, ",\t")] == ',' ? ","
                                                                : "\t";
    if (parser->separator && strchr(line, *parser->separator))
        separator = parser->separator;
    for (char *rest = line; rest && count < MOST_COLUMNS;)
        fields[count++] = trimmed(strsep(&rest, separator));
    if (*fields[0] == '#' || read_heading(parser, fields, count, separator))
        return true;
    if (parser->name_column >= count || parser->driver_column >= count ||
        !strpbrk(fields[parser->driver_column], "0123456789"))
        return FAIL(
            error, FATINSPECT_INVALID_ARGUMENT,
            "'%.100s' is not a GPU with a driver, and not a header with name and driver_version; "
            "use the output of `nvidia-smi --query-gpu=name,driver_version --format=csv`",
            fields[0]);
    const char *name = fields[parser->name_column];
    const char *driver = fields[parser->driver_column];
    char *capability =
        parser->capability_column < count ? fields[parser->capability_column] : (char[]){""};
    struct words key = fatinspect_words("%.300s\n%.30s\n%.200s", name, capability, driver);
    void **slot = fatinspect_map_slot(&parser->known, key.s, error);
    if (!slot ||
        (!*slot &&
         !((*slot = fatinspect_arena_alloc(&parser->known.entries, 1, sizeof(size_t), error)) &&
           find_or_add(parser->fleet, device_of(name, capability, driver, error), *slot, error))))
        return false;
    parser->fleet->devices.items[*(size_t *)*slot].fleet_count++;
    return true;
}

bool fatinspect_fleet_parse(char *text, fatinspect_fleet *fleet, fatinspect_error **error)
{
    struct parser parser = {fleet, 0, 1, MOST_COLUMNS};
    fatinspect_error *cause = NULL;
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (size_t number = 1; text && !cause; number++)
        if (!read_line(&parser, strsep(&text, line_end), &cause))
            cause = fatinspect_error_wrap(cause, NO_OFFSET, "line %zu", number);
    fatinspect_map_release(&parser.known);
    if (cause)
        return PASS_ON(error, cause);
    return fleet->devices.count ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT, "the file lists no GPU");
}

fatinspect_fleet *fatinspect_fleet_open(const char *path, fatinspect_error **error)
{
    fatinspect_fleet *fleet =
        given(path, error) ? allocated(calloc(1, sizeof *fleet), error) : NULL;
    if (!fleet)
        return NULL;
    fatinspect_error *cause = NULL;
    char *text = fatinspect_read_text_file(path, LARGEST_FILE, &cause);
    bool ok = text && fatinspect_fleet_parse(text, fleet, &cause);
    free(text);
    if (ok)
        return fleet;
    fatinspect_error_pass(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", path));
    fatinspect_fleet_free(fleet);
    return NULL;
}

void fatinspect_fleet_free(fatinspect_fleet *fleet)
{
    if (fleet)
        free(fleet->devices.items);
    free(fleet);
}

const fatinspect_device *fatinspect_fleet_device(const fatinspect_fleet *fleet, size_t index)
{
    return index < fleet->devices.count ? &fleet->devices.items[index] : NULL;
}

size_t fatinspect_device_fleet_count(const fatinspect_device *device)
{
    return device->fleet_count;
}
