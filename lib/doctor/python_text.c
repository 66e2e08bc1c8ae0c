#include "doctor/python_text.h"

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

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
