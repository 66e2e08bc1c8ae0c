#include "tree/pattern.h"

#include "core/base/array.h"
#include "core/base/text.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

static void copy_with_slashes(char *copy, size_t size, const char *path)
{
    size_t length = 0;
    for (const char *c = path; *c && length + 1 < size; c++) {
        bool ends_package = *c == '!' && (c == path || c[-1] != '[');
        copy[length++] = ends_package ? '/' : *c;
        c += ends_package && c[1] == '/';
    }
    copy[length] = '\0';
}

/*
 * A star matches slashes too, so two stars before a slash lack only the case of no folder at all.
 * Each of the first few such pairs is therefore also tried as nothing.
 */
static bool matches_start(const char *pattern, const char *path)
{
    enum {
        MOST_PAIRS = 4
    };
    if (fnmatch(pattern, path, FNM_LEADING_DIR) == 0)
        return true;
    for (unsigned dropped = 1; strstr(pattern, "**/"); dropped++) {
        char shorter[PATH_MAX];
        char *out = shorter;
        unsigned pairs = 0;
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): it skips only what matched */
        for (const char *c = pattern; *c; c++) {
            if (pairs < MOST_PAIRS && starts_with(c, "**/") && (dropped >> pairs++ & 1))
                c += strlen("**");
            else
                *out++ = *c;
        }
        *out = '\0';
        if (dropped >> pairs)
            break;
        if (fnmatch(shorter, path, FNM_LEADING_DIR) == 0)
            return true;
    }
    return false;
}

static bool matches_a_run(const char *pattern, const char *path)
{
    for (const char *run = path; *run; run += *run == '/') {
        if (matches_start(pattern, run))
            return true;
        run = strchrnul(run, '/');
    }
    return false;
}

static bool matches_any(const char *const *patterns, const char *path, size_t above)
{
    char flat[PATH_MAX];
    char folders[PATH_MAX];
    const char *in_container = strstr(path, "!/");
    size_t length = strlen(path);
    size_t dropped = length < sizeof flat ? 0 : length - sizeof flat + 1;
    above -= MIN(above, dropped);
    copy_with_slashes(flat, sizeof flat, path + dropped);
    snprintf(folders, sizeof folders, "%.*s", (int)above, flat);
    for (; *patterns; patterns++) {
        char pattern[PATH_MAX];
        copy_with_slashes(pattern, sizeof pattern,
                          *patterns + (starts_with(*patterns, "./") ? 2 : 0));
        if (ends_with(pattern, "/"))
            pattern[strlen(pattern) - 1] = '\0';
        if (in_container && *pattern == '/' && matches_start(pattern, in_container + 1))
            return true;
        if (*pattern &&
            matches_a_run(pattern, matches_a_run(pattern, folders) ? flat + above - 1 : flat))
            return true;
    }
    return false;
}

bool fatinspect_path_matches(const char *const *patterns, const char *path)
{
    return matches_any(patterns, path, 0);
}

bool fatinspect_path_is_excluded(const fatinspect_options *options, const char *path, size_t above)
{
    return has_patterns(options->exclude) && matches_any(options->exclude, path, above);
}
