#include "package/scan.h"

#include "core/base/options.h"
#include "tree/pattern.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct batch {
    fatinspect_scan *scan;
    struct progress progress;
    char folder[PATH_MAX];                /* the working one */
    const struct root *root;              /* of the container that the files lie in, or NULL */
    ARRAY(const struct listed *) origins; /* of each file that was found */
    ARRAY(fatinspect_file *) in_folders;
};

static bool copy_patterns(const char *const **patterns, struct arena *arena,
                          fatinspect_error **error)
{
    size_t count = 0;
    while (*patterns && (*patterns)[count])
        count++;
    const char **copy = fatinspect_arena_alloc(arena, count + 1, sizeof(const char *), error);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = fatinspect_arena_copy(arena, (*patterns)[i], error)))
            return false;
    *patterns = copy;
    return copy != NULL;
}

static bool copy_choice(const char **choice, struct arena *arena, fatinspect_error **error)
{
    return !*choice || (*choice = fatinspect_arena_copy(arena, *choice, error));
}

fatinspect_scan *fatinspect_scan_new(const fatinspect_options *options, fatinspect_error **error)
{
    fatinspect_options resolved;
    if (!fatinspect_options_resolve(&resolved, options, error))
        return NULL;
    fatinspect_scan *scan = allocated(calloc(1, sizeof *scan), error);
    if (!scan)
        return NULL;
    scan->options = resolved;
    scan->listing = (struct listing){&scan->options, &scan->inclusion};
    scan->spools = EMPTY_SPOOL_SET;
    if (copy_patterns(&scan->options.include, &scan->listing.arena, error) &&
        fatinspect_inclusion_init(&scan->inclusion, scan->options.include, &scan->listing.arena,
                                  error) &&
        copy_patterns(&scan->options.exclude, &scan->listing.arena, error) &&
        copy_choice(&scan->options.platform, &scan->listing.arena, error) &&
        copy_choice(&scan->options.tag, &scan->listing.arena, error))
        return scan;
    fatinspect_scan_free(scan);
    return NULL;
}

void fatinspect_scan_free(fatinspect_scan *scan)
{
    if (!scan)
        return;
    fatinspect_bundle_set_release(&scan->bundles);
    fatinspect_unpacked_release(&scan->found);
    FOR_EACH (fd, scan->descriptors)
        close(*fd);
    fatinspect_opened_container_close(&scan->examined);
    fatinspect_spool_set_release(&scan->spools);
    free(scan->inputs.items);
    free(scan->descriptors.items);
    fatinspect_listing_release(&scan->listing);
    free(scan);
}

static struct unpacker unpacker_for(fatinspect_scan *scan, struct progress *progress, uint64_t size)
{
    size_t threads = share_of_threads(scan->options.jobs, size, progress->total);
    return (struct unpacker){{&scan->options}, &scan->spools, &scan->inclusion,
                             progress,         threads,       scan->options.tag};
}

static void free_unpacked(void *unpacked)
{
    if (unpacked)
        fatinspect_unpacked_release(unpacked);
    free(unpacked);
}

/* A scan can hold more files than a process may have open, so they are opened again to decode. */
static bool stop_using_descriptor(fatinspect_file *file, int fd, const char *folder,
                                  const char *path, fatinspect_error **error)
{
    if (!file->fatbins.count || file->source.kind != SOURCE_FILE || file->source.fd != fd)
        return true;
    bool is_whole = *path == '/' || !*folder;
    file->source.kind = SOURCE_CLOSED_FILE;
    file->source.path = fatinspect_arena_printf(&file->arena, error, "%s%s%s",
                                                is_whole ? "" : folder, is_whole ? "" : "/", path);
    return file->source.path != NULL;
}

static bool add_failure(struct unpacker *unpacker, struct unpacked *unpacked, struct place place,
                        fatinspect_error *cause, fatinspect_error **error)
{
    struct visit visit = fatinspect_visit_input(unpacker, unpacked, place);
    return fatinspect_visit_fail(&visit, cause, error);
}

static bool unpack_file(struct unpacker *unpacker, struct unpacked *unpacked, struct place place,
                        const char *path, const char *folder, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct source source;
    int fd = fatinspect_open_for_reading(path, &cause);
    bool ok = fd >= 0 && fatinspect_source_of_fd(&source, fd, &cause)
                  ? fatinspect_unpack(unpacker, unpacked, place, &source, error)
                  : add_failure(unpacker, unpacked, place, cause, error);
    FOR_EACH (file, unpacked->files)
        ok = ok && stop_using_descriptor(*file, fd, folder, path, error);
    FOR_EACH (file, unpacked->hidden)
        ok = ok && stop_using_descriptor(*file, fd, folder, path, error);
    if (fd >= 0)
        close(fd);
    return ok;
}

/* Such a file is no package, so it needs nothing but its source. */
static bool unpack_contained(struct unpacker *unpacker, struct unpacked *unpacked,
                             struct place place, const struct root *root, fatinspect_error **error)
{
    const char *path = place.path + strlen(root->name);
    fatinspect_error *cause = NULL;
    struct opened_file file;
    if (!fatinspect_root_open(root, path, &file, &cause))
        return add_failure(unpacker, unpacked, place, cause, error);
    place.layer = fatinspect_root_stored(root, path)->store->layer;
    return fatinspect_unpack(unpacker, unpacked, place, &file.source, error);
}

static bool unpack_listed(const struct batch *batch, struct unpacker *unpacker,
                          struct unpacked *unpacked, const struct listed *listed,
                          fatinspect_error **error)
{
    struct place place = {listed->path,
                          listed->inner_at,
                          listed->above,
                          .named = listed->named,
                          .is_included = listed->is_included && *listed->is_included,
                          .is_installed = listed->folder != ONE_PACKAGE ||
                                          fatinspect_python_package_length(listed->path)};
    if (batch->root)
        return unpack_contained(unpacker, unpacked, place, batch->root, error);
    int failure = listed->failure;
    if (!failure) {
        size_t length = listed->image ? (size_t)(listed->image - 1 - listed->path) : PATH_MAX;
        struct path path =
            fatinspect_path("%.*s", (int)length, listed->real ? listed->real : listed->path);
        unpacker->image = listed->image ? listed->image : unpacker->image;
        if (listed->is_image)
            return fatinspect_unpack_image_folder(unpacker, unpacked, place, path.s, error);
        if (!unpack_file(unpacker, unpacked, place, path.s, batch->folder, error))
            return false;
        bool has_failed = unpacked->files.count == 1 && unpacked->files.items[0]->error;
        if (!listed->image || unpacker->met_image || has_failed)
            return true;
        fatinspect_unpacked_release(unpacked); /* so the colon was part of a path */
        failure = ENOENT;
    }
    fatinspect_error *cause = NULL;
    bool may_name_image = failure == ENOENT && listed->named && !listed->image &&
                          strchr(listed->path, ':') && !strstr(listed->path, "://");
    fatinspect_error_set_errno(&cause, FATINSPECT_UNREADABLE, failure, "cannot open%s",
                               may_name_image ? " (an image is named by the file or folder that "
                                                "`docker save` or skopeo wrote)"
                                              : "");
    return add_failure(unpacker, unpacked, place, cause, error);
}

static void *read_listed(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    struct batch *batch = context;
    (void)scratch;
    const struct listed *listed = &batch->scan->listing.files.items[index];
    struct unpacker unpacker = unpacker_for(batch->scan, &batch->progress, listed->size);
    struct unpacked *unpacked = allocated(calloc(1, sizeof *unpacked), error);
    if (!unpacked || !unpack_listed(batch, &unpacker, unpacked, listed, error)) {
        free_unpacked(unpacked);
        return NULL;
    }
    if (!unpacker.unpacking.bytes) /* a package has reported its progress itself */
        fatinspect_progress_add(&batch->progress, listed->size);
    return unpacked;
}

/* Named files are grouped by path, so that adding them one at a time gives the same result. */
static bool store_listed(void *context, size_t index, void *result, fatinspect_error **error)
{
    struct batch *batch = context;
    const struct listed *listed = &batch->scan->listing.files.items[index];
    bool ok = true;
    FOR_EACH (file, ((struct unpacked *)result)->files)
        ok = ok && PUSH(batch->origins, listed, error) &&
             (listed->named || PUSH(batch->in_folders, *file, error));
    ok = ok && fatinspect_unpacked_append(&batch->scan->found, result, error);
    free_unpacked(result);
    return ok;
}

/* Of the files from `first` on. `origins` may be NULL. */
static bool make_bundles(fatinspect_scan *scan, size_t first, const struct listed *const *origins,
                         fatinspect_error **error)
{
    for (size_t i = first; i < scan->found.files.count; i++)
        if (!fatinspect_add_to_bundle(&scan->bundles, origins ? origins[i - first] : NULL,
                                      scan->found.files.items[i], error))
            return false;
    return true;
}

static bool note_input(fatinspect_scan *scan, const char *path, uint64_t size,
                       fatinspect_error **error)
{
    struct input input = {fatinspect_arena_copy(&scan->listing.arena, path, error), size};
    return input.path && PUSH(scan->inputs, input, error);
}

static bool review_patterns(fatinspect_scan *scan, fatinspect_error **error)
{
    return !scan->inputs.count ||
           fatinspect_inclusion_review(&scan->inclusion, scan->inputs.items->path,
                                       scan->inputs.count, &scan->listing.arena, error);
}

static bool list_input(fatinspect_scan *scan, const char *path, uint64_t *total,
                       fatinspect_error **error)
{
    size_t first = scan->listing.files.count;
    if (!given(path, error) || !fatinspect_listing_add(&scan->listing, path, error))
        return false;
    uint64_t size = 0;
    for (size_t i = first; i < scan->listing.files.count; i++)
        size += scan->listing.files.items[i].size;
    *total += size;
    return note_input(scan, path, size, error);
}

static bool read_batch(struct batch *batch, fatinspect_error **error)
{
    size_t count = batch->scan->listing.files.count;
    struct pool_job job = {
        .count = count,
        .context = batch,
        .work = read_listed,
        .deliver = store_listed,
        .discard = free_unpacked,
        .backlog = count, /* all results are kept in any case */
        .progress = &batch->progress,
    };
    size_t first = batch->scan->found.files.count;
    bool ok = fatinspect_pool_run(&job, error) &&
              fatinspect_find_packages(batch->in_folders.items, batch->in_folders.count, NULL,
                                       OUR_ROOT, &batch->scan->options, error);
    ok = make_bundles(batch->scan, first, batch->origins.items, error) && ok;
    free((void *)batch->origins.items);
    free((void *)batch->in_folders.items);
    return ok;
}

bool fatinspect_scan_add_paths(fatinspect_scan *scan, const char *const *paths, size_t count,
                               fatinspect_error **error)
{
    if (!given(scan && (paths || !count), error))
        return false;
    struct batch batch = {scan, .progress = PROGRESS(&scan->options, "reading", 0)};
    scan->listing.files.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!list_input(scan, paths[i], &batch.progress.total, error))
            return false;
    if (!getcwd(batch.folder, sizeof batch.folder))
        batch.folder[0] = '\0';
    return read_batch(&batch, error) && review_patterns(scan, error);
}

bool fatinspect_scan_add_contained(fatinspect_scan *scan, const char *const *paths, size_t count,
                                   fatinspect_error **error)
{
    static const bool is_included = true;
    struct batch batch = {scan, .progress = PROGRESS(&scan->options, "reading", 0),
                          .root = &scan->examined.container->root};
    scan->listing.files.count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t name_at = (size_t)(base_name(paths[i]) - paths[i]);
        struct listed file = {paths[i], name_at, name_at, &is_included, .named = true};
        if (!PUSH(scan->listing.files, file, error))
            return false;
    }
    return read_batch(&batch, error);
}

/* Adds `source` or, if there is none, the `cause` of that. */
static bool add_source(fatinspect_scan *scan, const struct source *source, fatinspect_error *cause,
                       const char *name, fatinspect_error **error)
{
    struct progress progress = PROGRESS(&scan->options, "reading", cause ? 0 : source->size);
    size_t above = (size_t)(base_name(name) - name);
    struct place place = {name, above, above, .named = true,
                          .is_included = fatinspect_inclusion_try(&scan->inclusion, name)};
    if (fatinspect_path_is_excluded(&scan->options, name, above) && !cause) {
        scan->found.others++;
        return true;
    }
    struct unpacker unpacker = unpacker_for(scan, &progress, progress.total);
    struct unpacked unpacked = {.others = 0};
    size_t first = scan->found.files.count;
    bool ok = (cause ? add_failure(&unpacker, &unpacked, place, cause, error)
                     : fatinspect_unpack(&unpacker, &unpacked, place, source, error)) &&
              fatinspect_unpacked_append(&scan->found, &unpacked, error) &&
              make_bundles(scan, first, NULL, error) &&
              note_input(scan, name, progress.total, error) && review_patterns(scan, error);
    fatinspect_unpacked_release(&unpacked);
    return ok;
}

bool fatinspect_scan_add_fd(fatinspect_scan *scan, int fd, const char *name,
                            fatinspect_error **error)
{
    if (!given(scan, error))
        return false;
    fatinspect_error *cause = NULL;
    struct source source = {0};
    int owned;
    fatinspect_spool_or_duplicate(fd, &scan->options, &owned, &source, &cause);
    if (owned >= 0 && !PUSH(scan->descriptors, owned, error)) {
        close(owned);
        return PASS_ON(NULL, cause);
    }
    return add_source(scan, &source, cause, name ? name : "(descriptor)", error);
}

bool fatinspect_scan_add_memory(fatinspect_scan *scan, const void *data, size_t size,
                                const char *name, fatinspect_error **error)
{
    struct source source = fatinspect_source_of_memory(data, size);
    return given(scan && (data || !size), error) &&
           add_source(scan, &source, NULL, name ? name : "(memory)", error);
}

bool fatinspect_scan_add_callback(fatinspect_scan *scan, fatinspect_read_fn read, void *data,
                                  uint64_t size, const char *name, fatinspect_error **error)
{
    struct source source = fatinspect_source_of_callback(read, data, size);
    return given(scan, error) && fatinspect_callback_check(read, size, error) &&
           add_source(scan, &source, NULL, name ? name : "(callback)", error);
}

size_t fatinspect_scan_file_count(const fatinspect_scan *scan)
{
    return scan->found.files.count;
}

const fatinspect_file *fatinspect_scan_file(const fatinspect_scan *scan, size_t index)
{
    return index < scan->found.files.count ? scan->found.files.items[index] : NULL;
}

const fatinspect_file *fatinspect_scan_hidden_file(const fatinspect_scan *scan, size_t index)
{
    return index < scan->found.hidden.count ? scan->found.hidden.items[index] : NULL;
}

const fatinspect_bundle *fatinspect_scan_bundle(const fatinspect_scan *scan, size_t index)
{
    return index < scan->bundles.bundles.count ? scan->bundles.bundles.items[index] : NULL;
}

size_t fatinspect_scan_other_count(const fatinspect_scan *scan)
{
    return scan->found.others + scan->listing.excluded;
}

const char *fatinspect_scan_warning(const fatinspect_scan *scan, size_t index)
{
    for (size_t i = 0; i < scan->inclusion.count; i++)
        if (scan->inclusion.patterns[i].warning && index-- == 0)
            return scan->inclusion.patterns[i].warning;
    if (index < scan->listing.warnings.count)
        return scan->listing.warnings.items[index];
    index -= scan->listing.warnings.count;
    return index < scan->found.warnings.count ? scan->found.warnings.items[index] : NULL;
}

const char *fatinspect_package_path(const fatinspect_package *package)
{
    return package->path;
}

const fatinspect_package *fatinspect_package_parent(const fatinspect_package *package)
{
    return package->parent;
}

const char *fatinspect_package_member(const fatinspect_package *package)
{
    return package->member;
}

char *fatinspect_scan_no_code_text(const fatinspect_scan *scan, char *buffer, size_t size)
{
    const char *other_code = NULL;
    FOR_EACH (file, scan->found.files)
        other_code = other_code ? other_code : (*file)->layout.other_code;
    snprintf(buffer, size, "%s", fatinspect_no_code_words(other_code).s);
    return buffer;
}
