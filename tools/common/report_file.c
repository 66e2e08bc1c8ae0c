#include "common/report_file.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool report_file_open(struct report_file *file, const char *path)
{
    *file = (struct report_file){stdout, path};
    if (file->path && !same_text(file->path, "-")) {
        memory_stream_open(&file->memory);
        file->out = file->memory.out;
    }
    return file->path != NULL;
}

void report_file_close(struct report_file *file)
{
    if (file->out == stdout)
        return;
    fatinspect_error *error = NULL;
    memory_stream_close(&file->memory);
    fflush(stdout); /* the path may lead there */
    fatinspect_save(file->path, file->memory.text, file->memory.size, 0, &error);
    die_on(error);
    free(file->memory.text);
}

/* The first bytes of a plain file, and a NUL. */
struct start {
    char text[1024];
    size_t size;
};

static struct start start_of(const char *path)
{
    struct start start = {0};
    struct stat status;
    FILE *old = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (old) {
        start.size = fread(start.text, 1, sizeof start.text - 1, old);
        fclose(old);
    }
    return start;
}

bool is_our_report(const char *path)
{
    static const char *const starts[] = {
        "### fatinspect @(check|diff): @(passed|failed)[\r\n]*",
        "<?xml version=*<testsuites>*([\r\n ])<testsuite name=\"fatinspect *",
        "<!DOCTYPE html>*<title>fatinspect</title>*([\r\n])<style>*"};
    struct start start = start_of(path);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (fnmatch(starts[i], start.text, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

/* `--junit *.whl`, with the report's name forgotten, must not destroy the first wheel. */
static void refuse_to_replace_binary(const char *option, const char *path)
{
    struct start old = start_of(path);
    bool is_utf16 = !memcmp(old.text, "\xff\xfe", 2) || !memcmp(old.text, "\xfe\xff", 2);
    bool is_ptx =
        memmem(old.text, old.size, "\n.version ", strlen("\n.version ")) ||
        (old.size > strlen(".version ") && !memcmp(old.text, ".version ", strlen(".version ")));
    if (is_ptx || (!is_utf16 && *old.text && memchr(old.text, 0, old.size)))
        die(EXIT_USAGE,
            "--%s would replace %s, which is a binary or PTX; did you forget the file name of the "
            "report?",
            option, path);
}

static bool is_same_inode(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Also for files that are yet to be made. `second` may be NULL. */
static bool is_same_file(const char *first, const char *second)
{
    if (!second || is_same_inode(first, second))
        return second != NULL;
    const char *paths[] = {first, second};
    char folders[2][PATH_MAX];
    for (size_t i = 0; i < 2; i++)
        snprintf(folders[i], PATH_MAX, "%.*s.", (int)(basename(paths[i]) - paths[i]), paths[i]);
    return same_text(basename(first), basename(second)) && is_same_inode(folders[0], folders[1]);
}

static void refuse_to_replace_input(const struct args *args, const char *option, const char *path)
{
    bool is_input = !same_text(option, "write-baseline") && is_same_file(path, args->baseline);
    is_input |= is_same_file(path, args->used) || is_same_file(path, args->config);
    for (const char **fleet = args->fleet; *fleet; fleet++)
        is_input |= is_same_file(path, *fleet);
    for (size_t i = 0; i < args->operand_count; i++)
        is_input |= is_same_inode(path, args->operands[i]);
    if (is_input)
        die(EXIT_USAGE, "--%s would replace %s, which is also an input", option, path);
    refuse_to_replace_binary(option, path);
}

bool check_report_files(const struct args *args)
{
    static const char *const options[] = {"junit",          "markdown",     "html",
                                          "write-baseline", "write-config", "output"};
    const char *const paths[] = {args->junit,          args->markdown,     args->html,
                                 args->write_baseline, args->write_config, args->output};
    int on_stdout = args->json != NULL;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *path = paths[i];
        on_stdout += same_text(path, "-");
        if (!path || same_text(path, "-") || strncmp(path, "/dev/", strlen("/dev/")) == 0)
            continue;
        refuse_to_replace_input(args, options[i], path);
        for (size_t j = 0; j < i; j++)
            if (is_same_file(path, paths[j]))
                die(EXIT_USAGE, "--%s and --%s cannot both write %s", options[j], options[i], path);
    }
    if (on_stdout > 1)
        die(EXIT_USAGE, "only one report can go to standard output; give the others a file");
    return on_stdout == 1;
}

void check_writable(const char *path)
{
    if (!path || same_text(path, "-"))
        return;
    struct stat status;
    char *folder = text_of("%.*s.", (int)(basename(path) - path), path);
    bool exists = stat(path, &status) == 0;
    errno = EISDIR;
    if ((exists && S_ISDIR(status.st_mode)) || access(exists ? path : folder, W_OK) != 0)
        die(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    free(folder);
}
