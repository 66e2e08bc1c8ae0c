#include "doctor/python_text.h"

#include <stdio.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

bool fatinspect_read_pin(const char *line, struct pin *pin)
{
    static const char label[] = "Requires-Dist:";
    if (!starts_with(line, label))
        return false;
    const char *name = line + strlen(label) + strspn(line + strlen(label), " ");
    size_t name_length = strspn(name, WORD ".-");
    const char *sign = name + name_length + strspn(name + name_length, " (");
    if (!starts_with(sign, "=="))
        return false;
    const char *version = sign + 2 + strspn(sign + 2, " ");
    size_t version_length = strspn(version, WORD ".+!");
    if (!name_length || !version_length || MAX(name_length, version_length) >= sizeof pin->name.s ||
        !strchr(" );", version[version_length]))
        return false;
    snprintf(pin->name.s, sizeof pin->name.s, "%.*s", (int)name_length, name);
    snprintf(pin->version.s, sizeof pin->version.s, "%.*s", (int)version_length, version);
    pin->is_conditional = strchr(version, ';') != NULL;
    for (char *c = pin->name.s; *c; c++)
        *c = *c == '_' ? '-' : lower(*c);
    return true;
}

struct path fatinspect_imported_module(const char *line)
{
    if (!starts_with(line, "import ") && !starts_with(line, "import\t"))
        return (struct path){""};
    const char *name = line + strlen("import") + strspn(line + strlen("import"), " \t");
    return fatinspect_path("%.*s", (int)MIN(strspn(name, WORD), (size_t)PATH_MAX), name);
}

bool fatinspect_next_quoted_path(const char **source, struct path *path)
{
    for (const char *at = *source; (at = strpbrk(at, "'\"")); at++) {
        const char ends[] = {*at, '\n', '\0'};
        size_t length = at[1] == '/' ? strcspn(at + 1, ends) : 0;
        if (length > 1 && at[1 + length] == *at) {
            *path = fatinspect_path("%.*s", (int)MIN(length, (size_t)PATH_MAX), at + 1);
            *source = at + length + 2;
            return true;
        }
        at += length;
    }
    return false;
}
