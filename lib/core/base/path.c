#include "core/base/path.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct path fatinspect_path(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(path.s, sizeof path.s, format, arguments) >= sizeof path.s)
        path.s[0] = '\0';
    va_end(arguments);
    return path;
}

struct path fatinspect_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return fatinspect_path("%.*s", slash ? (int)(slash - path) : 0, path);
}

struct path fatinspect_path_clean(const char *path)
{
    struct path result;
    size_t end = 0;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && starts_with(path, "..")) {
            while (end && result.s[--end] != '/')
                ;
        } else if (length != 1 || *path != '.') {
            if (end)
                result.s[end++] = '/';
            memcpy(result.s + end, path, length);
            end += length;
        }
    }
    result.s[end] = '\0';
    return result;
}

bool fatinspect_path_next(const char **list, const char *separators, struct path *item)
{
    if (!*list)
        return false;
    size_t length = strcspn(*list, separators);
    *item = fatinspect_path("%.*s", (int)MIN(length, (size_t)PATH_MAX), *list);
    *list = (*list)[length] ? *list + length + 1 : NULL;
    return true;
}
