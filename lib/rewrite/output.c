#include "rewrite/output.h"

#include "core/index/sniff.h"
#include "core/io/attributes.h"
#include "rewrite/leftovers.h"
#include "rewrite/proof.h"
#include "tree/root.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#define INPUT_ATTRIBUTE "user.fatinspect.input" /* the name of the file that it was made from */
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
        return was_written(wanted, *wanted ? errno : ENOENT, error);
    *path = fatinspect_path("%s/%s", equal(folder.s, "/") ? "" : folder.s, base_name(plain.s));
    return *path->s || was_written(wanted, ENAMETOOLONG, error);
}

/* Whether we may have written this binary. Only a mark makes that certain. */
static bool may_be_result(const struct rewrite_job *job, const fatinspect_file *file)
{
    bool may_be = file->slim_mark || file->format == FATINSPECT_FORMAT_FATBIN;
    FOR_EACH (image, file->list.images)
        may_be |= image->made_by || ((job->flags & FATINSPECT_SLIM_COMPRESS) &&
                                     image->payload.compression == FATINSPECT_COMPRESSION_ZSTD);
    return may_be;
}

static bool holds_result(const struct rewrite_job *job, const char *path, bool *holds,
                         fatinspect_error **error)
{
    fatinspect_options options = job->options;
    options.include = options.exclude = NULL;
    fatinspect_scan *scan = fatinspect_scan_new(&options, error);
    bool ok = scan && fatinspect_scan_add_paths(scan, &path, 1, error);
    for (size_t i = 0; ok && i < scan->found.files.count; i++)
        *holds |= may_be_result(job, scan->found.files.items[i]);
    fatinspect_scan_free(scan);
    return ok;
}

void fatinspect_output_note_input(const struct output *output)
{
    setxattr(output->path.s, INPUT_ATTRIBUTE, output->input_name, strlen(output->input_name), 0);
}

bool fatinspect_output_check_file(const struct rewrite_job *job, const struct output *output,
                                  const char *input, fatinspect_error **error)
{
    const char *path = output->path.s;
    struct stat status;
    if (stat(path, &status) != 0 || !status.st_size)
        return true;
    struct opened_file files[2] = {{.fd = -1}, {.fd = -1}};
    enum content contents[2];
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++) {
        fatinspect_error *cause = NULL;
        ok = (fatinspect_root_open(OUR_ROOT, i ? path : input, &files[i], &cause) &&
              fatinspect_sniff_source(&files[i].source, &contents[i], &cause)) ||
             PASS_ON(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", i ? path : input));
    }
    bool is_same_kind = ok && contents[0] == contents[1];
    struct path made_from = {""};
    bool can_tell = getxattr(path, INPUT_ATTRIBUTE, made_from.s, sizeof made_from.s - 1) >= 0 ||
                    (errno != ENOTSUP && (status.st_mode & S_IWUSR));
    bool is_result =
        is_same_kind && (output->has_inputs_name || equal(made_from.s, output->input_name));
    if (is_same_kind && !is_result)
        ok = fatinspect_compare_sources(files[0].source, files[1].source, NULL, NULL, &is_result,
                                        error) &&
             (is_result || can_tell || holds_result(job, path, &is_result, error));
    fatinspect_opened_file_close(&files[0]);
    fatinspect_opened_file_close(&files[1]);
    return ok &&
           (is_result || WRONG(error,
                               "%s exists, and is not an earlier result of %s this file; delete "
                               "it, or give another name",
                               path, job->method->task));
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
        return was_written(wanted, errno, error);
    if (!resolve(path.s, &output->path, error) ||
        !fatinspect_remove_leftovers(fatinspect_path_folder(output->path.s).s, error))
        return false;
    output->input_name = name;
    if (stat(path.s, &status) != 0)
        return true;
    if (equal(output->path.s, input->path))
        return WRONG(error, "%s is the input itself; to replace it, use --in-place", path.s);
    if (!S_ISREG(status.st_mode))
        return WRONG(error, "%s is not a regular file", path.s);
    const struct cache_kind *cache = fatinspect_installers_cache_around(output->path.s);
    output->has_inputs_name = equal(base_name(path.s), name);
    return !cache ||
           WRONG(error, "%s is in %s, which fatinspect never changes", path.s, cache->what);
}

static bool choose_folder(const char *wanted, const struct name_on_disk *input,
                          struct output *output, fatinspect_error **error)
{
    if (!resolve(wanted, &output->path, error))
        return false;
    const char *path = output->path.s;
    if (equal(input->path, "/") || starts_with(path, fatinspect_path("%s/", input->path).s))
        return WRONG(error, "%s is inside the input", wanted);
    struct folder folder = {0};
    if (!fatinspect_remove_leftovers(fatinspect_path_folder(path).s, error) ||
        !fatinspect_remove_leftovers(path, error) ||
        !fatinspect_root_list(OUR_ROOT, path, &folder, error))
        return false;
    output->exists = !folder.failure;
    bool is_free = output->exists || folder.failure == ENOENT;
    FOR_EACH (entry, folder.entries)
        is_free &= equal(entry->name, "lost+found"); /* which a new file system has */
    fatinspect_folder_release(&folder);
    if (!is_free)
        return WRONG(error, "%s exists already, and is not an empty folder", wanted);
    struct path beside = fatinspect_path("%s%s", path, output->exists ? "/" : "");
    return was_written(wanted, fatinspect_draft_path(beside.s, output->draft.s), error);
}

bool fatinspect_output_choose(const char *wanted, const char *input_as_given,
                              const struct name_on_disk *input, struct output *output,
                              fatinspect_error **error)
{
    return S_ISDIR(input->status.st_mode)
               ? choose_folder(wanted, input, output, error)
               : choose_file(wanted, base_name(input_as_given), input, output, error);
}

/* From the last folder down to the one with the index `first`, since a mode may lock us out. */
static bool set_modes(const struct destination *destination, const struct tree *tree, size_t first,
                      fatinspect_error **error)
{
    bool ok = true;
    for (size_t i = tree->names.count; ok && i-- > first;) {
        const struct name_on_disk *name = &tree->names.items[i];
        if (!S_ISDIR(name->status.st_mode))
            continue;
        struct path path = path_in(destination, name->path);
        int fd = open(path.s, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            return was_written(path.s, errno, error);
        ok = was_written(path.s, fatinspect_copy_attributes(name->path, &name->status, fd), error);
        futimens(fd, (struct timespec[]){name->status.st_atim, name->status.st_mtim});
        close(fd);
    }
    return ok;
}

/* A folder that exists may be a mount point or a working folder. It keeps its own mode too. */
static bool move_entries_up(const struct output *output, const struct destination *drafted,
                            const struct tree *tree, fatinspect_error **error)
{
    struct destination final = {drafted->job, drafted->from, output->path.s};
    const struct name_on_disk *names = tree->names.items;
    size_t moved = 1; /* the entries of the root follow it in the list */
    bool ok = true;
    while (ok && moved < tree->names.count &&
           equal(fatinspect_path_folder(names[moved].path).s, names->path)) {
        struct path to = path_in(&final, names[moved].path);
        ok = rename(path_in(drafted, names[moved].path).s, to.s) == 0 ||
             was_written(to.s, errno, error);
        moved += ok;
    }
    rmdir(output->draft.s);
    ok = ok && set_modes(&final, tree, 1, error);
    while (!ok && --moved)
        fatinspect_remove_all(path_in(&final, names[moved].path).s);
    return ok;
}

bool fatinspect_output_finish(const struct output *output, const struct destination *destination,
                              const struct tree *tree, fatinspect_error **error)
{
    if (output->exists)
        return move_entries_up(output, destination, tree, error);
    return set_modes(destination, tree, 0, error) &&
           (rename(output->draft.s, output->path.s) == 0 ||
            was_written(output->path.s, errno, error));
}
