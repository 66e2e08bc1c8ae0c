#include "target/fleet.h"

#include "base/map.h"
#include "io/text_file.h"

#include <stdlib.h>

enum {
    LARGEST_FILE = 64 << 20,
    MOST_KINDS = 1024, /* of GPU and driver */
    MOST_COLUMNS = 64
};

struct parser {
    fatinspect_fleet *fleet;
    size_t name_column, driver_column;
    struct map known; /* by "NAME@DRIVER" as it was written: the index of its device */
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
    size_t length = strcspn(line, " ,");
    return length && line[length - 1] == ':' ? line + length : line;
}

static bool read_heading(struct parser *parser, char *const *fields, size_t count)
{
    size_t name = count;
    size_t driver = MOST_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        name = equal(fields[i], "name") || equal(fields[i], "gpu_name") ? i : name;
        driver = equal(fields[i], "driver_version") ? i : driver;
    }
    if (name < count)
        *parser = (struct parser){parser->fleet, name, driver, parser->known};
    return name < count;
}

static bool find_or_add(fatinspect_fleet *fleet, const char *description, size_t *index,
                        fatinspect_error **error)
{
    fatinspect_device *device = fatinspect_device_new(description, error);
    const fatinspect_device *all = fleet->devices.items;
    for (*index = 0; device && *index < fleet->devices.count; ++*index)
        if (equal(all[*index].name, device->name) &&
            fatinspect_devices_are_alike(&all[*index], device))
            break;
    bool ok = device &&
              (*index < fleet->devices.count ||
               ((*index < MOST_KINDS || FAIL(error, FATINSPECT_OVER_LIMIT,
                                             "a fleet may have %d kinds of machine", MOST_KINDS)) &&
                PUSH(fleet->devices, *device, error)));
    fatinspect_device_free(device);
    return ok;
}

static bool read_line(struct parser *parser, char *line, fatinspect_error **error)
{
    char *fields[MOST_COLUMNS];
    size_t count = 0;
    for (char *rest = without_host(line); rest && count < MOST_COLUMNS;)
        fields[count++] = trimmed(strsep(&rest, ","));
    if ((count == 1 && !*fields[0]) || *fields[0] == '#' || read_heading(parser, fields, count))
        return true;
    if (parser->name_column >= count || parser->driver_column >= count)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                    "'%.100s' is no GPU with a driver, as `nvidia-smi "
                    "--query-gpu=name,driver_version --format=csv` prints them",
                    fields[0]);
    char description[512];
    struct text text = text_in(description, sizeof description);
    fatinspect_text_add(&text, "%.300s@%.200s", fields[parser->name_column],
                        fields[parser->driver_column]);
    void **slot = fatinspect_map_slot(&parser->known, description, error);
    if (!slot || (!*slot && !((*slot = fatinspect_arena_alloc(&parser->known.entries, 1,
                                                              sizeof(size_t), error)) &&
                              find_or_add(parser->fleet, description, *slot, error))))
        return false;
    parser->fleet->devices.items[*(size_t *)*slot].fleet_count++;
    return true;
}

bool fatinspect_fleet_parse(char *text, fatinspect_fleet *fleet, fatinspect_error **error)
{
    struct parser parser = {fleet, 0, 1};
    fatinspect_error *cause = NULL;
    text += starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0;
    for (size_t number = 1; text && !cause; number++)
        if (!read_line(&parser, strsep(&text, "\n"), &cause))
            cause = fatinspect_error_wrap(cause, NO_OFFSET, "line %zu", number);
    fatinspect_map_release(&parser.known);
    if (cause)
        return PASS_ON(error, cause);
    return fleet->devices.count || FAIL(error, FATINSPECT_INVALID_ARGUMENT, "it lists no GPU");
}

fatinspect_fleet *fatinspect_fleet_open(const char *path, fatinspect_error **error)
{
    fatinspect_fleet *fleet =
        given(path, error) ? allocated(calloc(1, sizeof *fleet), error) : NULL;
    if (!fleet)
        return NULL;
    fatinspect_error *cause = NULL;
    struct buffer buffer = {0};
    struct bytes text;
    bool ok = fatinspect_read_text_file(path, LARGEST_FILE, &buffer, &text, &cause) &&
              (string_at(text, 0).size == text.size ||
               FAIL(&cause, FATINSPECT_INVALID_ARGUMENT, "it is no text in UTF-8")) &&
              fatinspect_fleet_parse((char *)buffer.data, fleet, &cause);
    free(buffer.data);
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
