#include "rewrite/run.h"

#include "core/base/options.h"
#include "core/index/sniff.h"
#include "rewrite/leftovers.h"
#include "rewrite/records.h"
#include "tree/pattern.h"
#include "tree/root.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool fatinspect_run_check(const struct run *run, const fatinspect_slimming *request, unsigned flags,
                          fatinspect_error **error)
{
    flags |= FATINSPECT_SLIM_IN_PLACE | FATINSPECT_SLIM_DRY_RUN | FATINSPECT_SLIM_NVIDIA;
    if (!given(request->path && (request->devices || !request->device_count), error) ||
        !fatinspect_flags_check((unsigned)MIN(request->flags, (uint64_t)UINT_MAX), flags, error))
        return false;
    for (size_t i = 0; i < request->device_count; i++)
        if (!given(request->devices[i], error))
            return false;
    return !!request->output + !!(request->flags & FATINSPECT_SLIM_IN_PLACE) +
                   !!(request->flags & FATINSPECT_SLIM_DRY_RUN) ==
               1 ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "%s needs exactly one of these: an output path, in-place mode, or a dry run",
                run->job.method->task);
}

static bool list_input(struct run *run, fatinspect_error **error)
{
    struct path real;
    if (!realpath(run->path, real.s))
        return FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "%s: cannot open", run->path);
    bool may_tidy = run->job.flags & FATINSPECT_SLIM_IN_PLACE;
    if (!fatinspect_tree_list(real.s, may_tidy, &run->tree, error) ||
        (may_tidy && !fatinspect_remove_leftovers(fatinspect_path_folder(real.s).s, error)))
        return false;
    mode_t mode = run->tree.names.items->status.st_mode;
    return S_ISREG(mode) || S_ISDIR(mode) ||
           FAIL(error, FATINSPECT_UNSUPPORTED, "%s: only files and folders can be rewritten",
                run->path);
}

/* ---- Caches ---- */

/* The part of a path that follows the folder at its start. */
static const char *path_within(const char *folder, const char *path)
{
    path += strlen(folder);
    return path + strspn(path, "/");
}

static bool may_hold_code(const char *path)
{
    char start[SNIFF_SIZE + 1];
    struct bytes bytes;
    fatinspect_root_start(OUR_ROOT, path, start, sizeof start, &bytes);
    enum content content = fatinspect_sniff(bytes);
    return is_binary(content) || content == CONTENT_ARCHIVE || content == CONTENT_ZIP;
}

static bool tell_of_cache(struct run *run, const struct name_on_disk *name,
                          fatinspect_error **error)
{
    struct results *all = run->items.top.result->all;
    const char *line = fatinspect_arena_printf(
        &all->arena, error, "%s%s%s: not changed, because it is %s%s", run->path,
        ends_with(run->path, "/") ? "" : "/",
        path_within(run->tree.names.items->path, name->cache_path), name->cache->what,
        name->cache->is_installers
            ? ", from which new environments are filled"
            : fatinspect_words("; to %s it, give its own path", run->job.method->verb).s);
    return line && PUSH(all->warnings, line, error);
}

/* Many tools keep small caches, so the report names only those that matter. */
static bool set_caches_aside(struct run *run, fatinspect_error **error)
{
    struct map told = {0};
    bool ok = true;
    FOR_EACH (name, run->tree.names) {
        if (!ok || !name->cache || !S_ISREG(name->status.st_mode))
            continue;
        ok = fatinspect_map_set(&run->cached, path_within(run->tree.names.items->path, name->path),
                                name, error);
        if (ok && !fatinspect_map_find(&told, name->cache_path) && may_hold_code(name->path))
            ok = fatinspect_map_set(&told, name->cache_path, name, error) &&
                 tell_of_cache(run, name, error);
    }
    fatinspect_map_release(&told);
    return ok;
}

static bool is_left_out(const char *path, void *data)
{
    const struct run *run = data;
    return fatinspect_draft_maker(base_name(path)) ||
           fatinspect_map_find(&run->cached, path_within(run->path, path));
}

/* ---- Which name has which item ---- */

static bool is_excluded(const struct run *run, const struct name_on_disk *name)
{
    const char *root = run->tree.names.items->path;
    return name->path != root && fatinspect_path_is_excluded(&run->job.options, name->path,
                                                             (size_t)(base_name(root) - root));
}

/* The scan follows links, and what it reached only so is not ours to change. */
static bool match_items(struct run *run, fatinspect_error **error)
{
    struct map by_inode = {0};
    bool ok = true;
    FOR_EACH (name, run->tree.names)
        if (S_ISREG(name->status.st_mode) && !name->cache)
            ok = ok && fatinspect_map_set(&by_inode, fatinspect_inode_key(&name->status).s,
                                          &run->items.top, error);
    FOR_EACH (item, run->items.top.members) {
        fatinspect_slimmed *result = (*item)->result;
        struct stat status = {0};
        fatinspect_error *cause = NULL;
        if (!ok || !(*item)->is_reported || stat(result->path, &status) != 0)
            continue;
        result->old_size = result->new_size = (uint64_t)status.st_size;
        void **slot = fatinspect_map_slot(&by_inode, fatinspect_inode_key(&status).s, error);
        if (slot && *slot)
            *slot = *item;
        else if (slot && is_candidate(result))
            (void)REFUSE(&cause,
                         "it was reached through a link, and is outside the input or in a cache");
        ok = slot && (!cause || fatinspect_slimmed_stays(result, cause, error));
    }
    FOR_EACH (name, run->tree.names) {
        struct item *item = fatinspect_map_find(&by_inode, fatinspect_inode_key(&name->status).s);
        if (item && item->is_reported && is_candidate(item->result) && !name->cache &&
            !is_excluded(run, name))
            name->item = item;
    }
    fatinspect_map_release(&by_inode);
    return ok;
}

/* A file with several names counts once. */
static bool measure_input(struct run *run, fatinspect_error **error)
{
    struct map seen = {0};
    bool ok = true;
    FOR_EACH (name, run->tree.names) {
        struct label key = fatinspect_inode_key(&name->status);
        if (!ok || !S_ISREG(name->status.st_mode) || fatinspect_map_find(&seen, key.s))
            continue;
        run->job.progress.total += (uint64_t)name->status.st_size;
        ok = fatinspect_map_set(&seen, key.s, name, error);
    }
    run->items.top.result->old_size = run->items.top.result->new_size = run->job.progress.total;
    fatinspect_map_release(&seen);
    return ok;
}

/* ---- Each file ---- */

static bool make_new_form(struct workshop *shop, struct item *item, const struct source *source,
                          struct patchwork *bytes, fatinspect_error **error)
{
    enum content content;
    if (!fatinspect_sniff_source(source, &content, error))
        return false;
    if (item->file && is_binary(content))
        return fatinspect_item_rewrite(shop, item, bytes, error);
    if (!item->file && content == CONTENT_ARCHIVE)
        return fatinspect_rewrite_archive(shop, item, source, bytes, error);
    if (!item->file && content == CONTENT_ZIP)
        return fatinspect_rewrite_wheel(shop, item, source, bytes, error);
    return REFUSE(
        error,
        "wheels are the only packages that are rewritten; unpack this package, and %s the folder",
        shop->job->method->verb);
}

static bool rewrite_file(struct run *run, const struct name_on_disk *name, fatinspect_error **error)
{
    struct workshop shop = {&run->job, .spool = EMPTY_SPOOL};
    struct patchwork bytes = {0};
    struct source source;
    fatinspect_error *cause = NULL;
    int fd = fatinspect_open_for_reading(name->path, &cause);
    if (fd >= 0 && fatinspect_source_of_fd(&source, fd, &cause) &&
        make_new_form(&shop, name->item, &source, &bytes, &cause) &&
        is_changed(name->item->result) && !(run->job.flags & FATINSPECT_SLIM_DRY_RUN)) {
        struct source contents = fatinspect_patchwork_source(&bytes);
        fatinspect_batch_add(&run->batch, name, &contents, &cause);
    }
    if (fd >= 0)
        close(fd);
    fatinspect_patchwork_release(&bytes);
    fatinspect_spool_close(&shop.spool);
    fatinspect_arena_release(&shop.arena);
    if (*run->output.path.s && fatinspect_error_code(cause) == FATINSPECT_UNWRITABLE)
        return PASS_ON(error, cause);
    return !cause || fatinspect_slimmed_stays(name->item->result, cause, error);
}

/* If the input is one file, with GPU code or an error: what became of it. Else NULL. */
static fatinspect_slimmed *lone_file(const struct run *run)
{
    const fatinspect_slimmed *top = run->items.top.result;
    return S_ISREG(run->tree.names.items->status.st_mode) && top->parts.count ? top->parts.items[0]
                                                                              : NULL;
}

/* The file of a folder that failed is copied, so that the folder is whole. A lone one is not. */
static bool has_lone_file_failed(const struct run *run)
{
    return lone_file(run) && lone_file(run)->outcome == FATINSPECT_SLIM_OUTCOME_FAILED;
}

static bool check_lone_output(const struct run *run, const struct name_on_disk *name,
                              fatinspect_error **error)
{
    return !*run->output.path.s || *run->output.draft.s || has_lone_file_failed(run) ||
           fatinspect_output_check_file(&run->job, &run->output, name->path, error);
}

static bool place_file(struct run *run, const struct name_on_disk *name, fatinspect_error **error)
{
    if (!check_lone_output(run, name, error) || (name->item && !rewrite_file(run, name, error)))
        return false;
    bool needs_copy = *run->output.path.s && !(name->item && is_changed(name->item->result)) &&
                      !has_lone_file_failed(run);
    if (needs_copy && !fatinspect_copy_file(&run->destination, name, error))
        return false;
    return (!fatinspect_batch_is_due(&run->batch) || fatinspect_batch_commit(&run->batch, error)) &&
           may_go_on(&run->job, (uint64_t)name->status.st_size, error);
}

/* The folders and records must be in the output before the files that they hold and list. */
static bool place_names(struct run *run, fatinspect_error **error)
{
    bool ok = true;
    FOR_EACH (name, run->tree.names)
        if (!S_ISREG(name->status.st_mode) && *run->output.path.s)
            ok = ok && fatinspect_copy_name(&run->destination, name, error);
    for (int has_item = 0; has_item <= 1; has_item++)
        FOR_EACH (name, run->tree.names)
            if (S_ISREG(name->status.st_mode) && !name->is_later_link && !!name->item == has_item)
                ok = ok && place_file(run, name, error);
    return ok && fatinspect_batch_commit(&run->batch, error);
}

static bool place_all(struct run *run, fatinspect_error **error)
{
    const struct name_on_disk *root = run->tree.names.items;
    const struct output *output = &run->output;
    const char *to = *output->draft.s  ? output->draft.s
                     : *output->path.s ? output->path.s
                                       : root->path;
    run->destination = *output->path.s ? (struct destination){&run->job, root->path, to}
                                       : (struct destination){&run->job, "", ""};
    run->batch.destination = &run->destination;
    bool has_drafts_within = !*output->path.s && S_ISDIR(root->status.st_mode);
    int claim = fatinspect_claim_folder(has_drafts_within ? to : fatinspect_path_folder(to).s);
    bool ok = place_names(run, error) &&
              (!*output->draft.s ||
               fatinspect_output_finish(output, &run->destination, &run->tree, error));
    if (ok && output->input_name && !has_lone_file_failed(run))
        fatinspect_output_note_input(output);
    fatinspect_batch_release(&run->batch);
    if (!ok && *output->draft.s)
        fatinspect_remove_all(output->draft.s);
    if (claim >= 0)
        close(claim);
    return ok;
}

/* ---- The whole ---- */

/* A file that was named must be one that we know. */
static bool check_named_file(const struct run *run, const fatinspect_scan *scan,
                             fatinspect_error **error)
{
    const fatinspect_file *file = fatinspect_scan_file(scan, 0);
    return S_ISDIR(run->tree.names.items->status.st_mode) || !file || file->parent ||
           fatinspect_error_code(file->error) != FATINSPECT_UNSUPPORTED ||
           PASS_ON(error, fatinspect_error_copy(file->error));
}

static bool keep_warnings(struct results *all, const fatinspect_scan *scan,
                          fatinspect_error **error)
{
    const char *line;
    for (size_t i = 0; (line = fatinspect_scan_warning(scan, i)); i++)
        if (!(line = fatinspect_arena_copy(&all->arena, line, error)) ||
            !PUSH(all->warnings, line, error))
            return false;
    return true;
}

static bool note_lack_of_code(const struct run *run, const fatinspect_scan *scan,
                              fatinspect_error **error)
{
    char words[FATINSPECT_TEXT_SIZE];
    fatinspect_slimmed *top = run->items.top.result;
    return top->parts.count || top->note ||
           (top->note =
                fatinspect_arena_printf(&top->all->arena, error, "it contains %s%s",
                                        fatinspect_scan_no_code_text(scan, words, sizeof words),
                                        run->cached.tree ? " outside its caches" : ""));
}

/* A file that is also in a cache is then found under its other name. */
static fatinspect_scan *new_scan(struct run *run, fatinspect_error **error)
{
    fatinspect_scan *scan = fatinspect_scan_new(&run->job.options, error);
    if (scan) {
        scan->listing.is_left_out = is_left_out;
        scan->listing.data = run;
    }
    return scan;
}

static fatinspect_slimmed *result_of(const struct run *run)
{
    fatinspect_slimmed *top = run->items.top.result;
    if (lone_file(run))
        return lone_file(run);
    fatinspect_slimmed_sum_up(top);
    return top;
}

static bool choose_images(struct run *run, fatinspect_scan *scan, fatinspect_error **error)
{
    const struct cache_kind *cache =
        *run->output.path.s ? NULL
                            : fatinspect_installers_cache_around(run->tree.names.items->path);
    if (cache) {
        fatinspect_error *cause = NULL;
        (void)REFUSE(&cause, "it belongs to %s, from which new environments are filled",
                     cache->what);
        return fatinspect_slimmed_stays(run->items.top.result, cause, error);
    }
    return set_caches_aside(run, error) && fatinspect_scan_add_paths(scan, &run->path, 1, error) &&
           check_named_file(run, scan, error) &&
           keep_warnings(run->items.top.result->all, scan, error) &&
           fatinspect_items_gather(&run->job, scan, &run->items, error) && match_items(run, error);
}

bool fatinspect_run_start(struct run *run, const fatinspect_slimming *request,
                          fatinspect_error **error)
{
    if (!fatinspect_options_resolve(&run->job.options, request->options, error) ||
        !(run->items.top.result = fatinspect_slimmed_new(NULL, request->path, error)))
        return false;
    run->path = request->path;
    run->job.flags = request->flags;
    run->job.devices = request->devices;
    run->job.device_count = request->device_count;
    run->job.options.flags |= FATINSPECT_CHECK_RECORDS;
    run->job.progress = PROGRESS(&run->job.options, run->job.method->task, 0);
    return list_input(run, error) && measure_input(run, error) &&
           (!request->output ||
            fatinspect_output_choose(request->output, run->path, run->tree.names.items,
                                     &run->output, error)) &&
           (run->scan = new_scan(run, error)) && choose_images(run, run->scan, error) &&
           ((run->job.flags & FATINSPECT_SLIM_DRY_RUN) ||
            fatinspect_find_mentions(&run->tree, !request->output, error)) &&
           fatinspect_tree_chain_links(&run->tree, error);
}

bool fatinspect_run_rehearse(struct run *run, fatinspect_error **error)
{
    uint64_t flags = run->job.flags;
    bool ok = check_lone_output(run, run->tree.names.items, error);
    run->job.flags |= FATINSPECT_SLIM_DRY_RUN;
    FOR_EACH (name, run->tree.names)
        if (name->item && !name->is_later_link)
            ok = ok && rewrite_file(run, name, error) && may_go_on(&run->job, 0, error);
    run->job.flags = flags;
    return ok;
}

bool fatinspect_run_write(struct run *run, fatinspect_error **error)
{
    return place_all(run, error) && note_lack_of_code(run, run->scan, error);
}

fatinspect_scan *fatinspect_run_scan_result(struct run *run, fatinspect_error **error)
{
    run->path = *run->output.path.s ? run->output.path.s : run->path;
    fatinspect_scan *scan = new_scan(run, error);
    if (scan && fatinspect_scan_add_paths(scan, &run->path, 1, error))
        return scan;
    fatinspect_scan_free(scan);
    return NULL;
}

fatinspect_slimmed *fatinspect_run_end(struct run *run, bool ok)
{
    fatinspect_slimmed *result = ok ? result_of(run) : NULL;
    if (!result)
        fatinspect_slimmed_free(run->items.top.result);
    fatinspect_scan_free(run->scan);
    fatinspect_map_release(&run->cached);
    fatinspect_items_release(&run->items);
    fatinspect_tree_release(&run->tree);
    return result;
}
