#include "slim/output.h"

#include "io/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WRONG(error, ...) FAIL(error, FATINSPECT_INVALID_ARGUMENT, __VA_ARGS__)

/* Like realpath(), where the last component need not exist. */
static bool resolve(const char *wanted, struct path *path, fatinspect_error **error)
{
    if (realpath(wanted, path->s))
        return true;
    struct path plain = fatinspect_path("%s%s", *wanted == '/' ? "/" : "./", wanted);
    for (size_t end = strlen(plain.s); end && plain.s[end - 1] == '/';)
        plain.s[--end] = '\0';
    struct path folder;
    if (!*wanted || !realpath(fatinspect_path_folder(plain.s).s, folder.s))
        return cannot_write(wanted, *wanted ? errno : ENOENT, error);
    *path = fatinspect_path("%s/%s", equal(folder.s, "/") ? "" : folder.s, base_name(plain.s));
    return *path->s || cannot_write(wanted, ENAMETOOLONG, error);
}

static bool choose_file(const char *wanted, const char *name, const struct name_on_disk *input,
                        struct output *output, fatinspect_error **error)
{
    struct stat status;
    bool is_folder =
        ends_with(wanted, "/") || (stat(wanted, &status) == 0 && S_ISDIR(status.st_mode));
    struct path path = fatinspect_path(
        "%s%s%s", wanted, is_folder && !ends_with(wanted, "/") ? "/" : "", is_folder ? name : "");
    if (ends_with(wanted, "/") && mkdir(wanted, 0777) != 0 && errno != EEXIST)
        return cannot_write(wanted, errno, error);
    if (!resolve(path.s, &output->path, error))
        return false;
    if (stat(path.s, &status) != 0)
        return true;
    if (equal(output->path.s, input->path))
        return WRONG(error, "%s is the input itself; ask for it to be slimmed in place", path.s);
    return S_ISREG(status.st_mode) || WRONG(error, "%s is not a regular file", path.s);
}

static bool choose_folder(const char *wanted, const struct name_on_disk *input,
                          struct output *output, fatinspect_error **error)
{
    struct folder folder = {0};
    if (!resolve(wanted, &output->path, error) ||
        !fatinspect_root_list(OUR_ROOT, output->path.s, &folder, error))
        return false;
    bool is_free = !folder.entries.count && (!folder.failure || folder.failure == ENOENT);
    fatinspect_folder_release(&folder);
    if (equal(input->path, "/") ||
        starts_with(output->path.s, fatinspect_path("%s/", input->path).s))
        return WRONG(error, "%s lies within the input", wanted);
    if (!is_free)
        return WRONG(error, "%s exists already, and is not an empty folder", wanted);
    int failure = fatinspect_draft_path(output->path.s, output->draft.s);
    return !failure || cannot_write(wanted, failure, error);
}

bool fatinspect_output_choose(const char *wanted, const char *input_as_given,
                              const struct name_on_disk *input, struct output *output,
                              fatinspect_error **error)
{
    return S_ISDIR(input->status.st_mode)
               ? choose_folder(wanted, input, output, error)
               : choose_file(wanted, base_name(input_as_given), input, output, error);
}

bool fatinspect_output_finish(const struct output *output, const struct destination *destination,
                              const struct tree *tree, fatinspect_error **error)
{
    bool ok = true;
    for (size_t i = tree->names.count; ok && i-- > 0;) {
        const struct name_on_disk *name = &tree->names.items[i];
        if (!S_ISDIR(name->status.st_mode))
            continue;
        struct path path = path_in(destination, name->path);
        int fd = open(path.s, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            return cannot_write(path.s, errno, error);
        ok = fatinspect_copy_attributes(name, fd, path.s, error);
        futimens(fd, (struct timespec[]){name->status.st_atim, name->status.st_mtim});
        close(fd);
    }
    return ok && (rename(output->draft.s, output->path.s) == 0 ||
                  cannot_write(output->path.s, errno, error));
}

void fatinspect_output_discard(const struct destination *destination, const struct tree *tree)
{
    FOR_EACH (name, tree->names)
        if (S_ISDIR(name->status.st_mode))
            chmod(path_in(destination, name->path).s, 0700);
    for (size_t i = tree->names.count; i-- > 0;)
        remove(path_in(destination, tree->names.items[i].path).s);
}
