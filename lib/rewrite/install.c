#include "rewrite/install.h"

#include "rewrite/leftovers.h"
#include "rewrite/records.h"
#include "tree/root.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    FILE_BYTES_PER_RECORD_BYTE = 16,
    MOST_HELD_RECORDS = 64 /* each takes a descriptor */
};

struct waiting_file {
    const struct name_on_disk *name;
    const char *draft; /* its path; NULL once it has been renamed */
    struct digest digest;
};

struct held_record {
    const struct package_record *record;
    struct batch *batch;
    struct map files;    /* that wait, by the names under which it lists them */
    int folder;          /* locked; or -1 */
    struct label inode;  /* of that folder */
    struct contents old; /* as it was when the lock was taken; no data if it is out of use */
    struct stat status;  /* of the record on the disk, */
    size_t digests_written, digests_wanted; /* how many new digests that has, and should have */
};

/* ---- Drafts ---- */

/* Another program's change to a file must not be lost under ours. */
static bool is_unchanged(const char *path, const struct stat *before, fatinspect_error **error)
{
    struct stat now;
    return (lstat(path, &now) == 0 && has_identity(&now, identity_of(before))) ||
           FAIL(error, FATINSPECT_UNREADABLE,
                "%s: another program changed it while fatinspect was working", path);
}

/* NULL on failure. */
static struct held_record *record_for(struct batch *batch, const struct package_record *record,
                                      fatinspect_error **error)
{
    FOR_EACH (held, batch->records)
        if (held->record == record)
            return held;
    batch->record_bytes += record->size;
    return PUSH(batch->records, ((struct held_record){record, batch, .folder = -1}), error)
               ? &batch->records.items[batch->records.count - 1]
               : NULL;
}

/* Takes over the draft that has this path. */
static bool add_waiting(struct batch *batch, const struct name_on_disk *name, const char *draft,
                        struct digest digest, fatinspect_error **error)
{
    struct waiting_file *file = fatinspect_arena_alloc(&batch->arena, 1, sizeof *file, error);
    if (file)
        *file =
            (struct waiting_file){name, fatinspect_arena_copy(&batch->arena, draft, error), digest};
    if (!file || !file->draft || !PUSH(batch->files, file, error)) {
        unlink(draft);
        return false;
    }
    for (const struct mention *mention = name->mentions; mention; mention = mention->next) {
        struct held_record *held = record_for(batch, mention->record, error);
        if (!held || !fatinspect_map_set(&held->files, mention->name, file, error))
            return false;
    }
    return true;
}

static bool find_digest(struct rewrite_job *job, const struct name_on_disk *name, int fd,
                        struct digest *digest, fatinspect_error **error)
{
    struct source source;
    while (name && !name->mentions)
        name = name->next_link;
    return !name || (fatinspect_source_of_fd(&source, fd, error) &&
                     fatinspect_digest_of(job, &source, digest, error));
}

/* Hard links within the input stay so. Those from outside it keep the old file. */
bool fatinspect_batch_add(struct batch *batch, const struct name_on_disk *name,
                          const struct source *contents, fatinspect_error **error)
{
    const struct destination *destination = batch->destination;
    struct path target = path_in(destination, name->path);
    struct draft draft = {target.s, .fd = -1};
    struct digest digest = {0};
    if (!fatinspect_write_draft(destination, name, contents, &draft, error) ||
        !fatinspect_item_prove(destination->job, name->item, draft.fd, error) ||
        !find_digest(destination->job, name, draft.fd, &digest, error) ||
        !is_unchanged(name->path, &name->status, error) ||
        !was_written(target.s, fatinspect_draft_finish(&draft), error)) {
        fatinspect_draft_drop(&draft);
        return false;
    }
    batch->file_bytes += contents->size;
    bool ok = add_waiting(batch, name, draft.path, digest, error);
    while (ok && (name = name->next_link)) {
        char other[PATH_MAX];
        target = path_in(destination, name->path);
        ok = was_written(target.s, fatinspect_draft_path(target.s, other), error) &&
             (link(draft.path, other) == 0 || was_written(target.s, errno, error)) &&
             add_waiting(batch, name, other, digest, error);
    }
    return ok;
}

bool fatinspect_batch_is_due(const struct batch *batch)
{
    return batch->file_bytes / FILE_BYTES_PER_RECORD_BYTE >= batch->record_bytes ||
           batch->records.count >= MOST_HELD_RECORDS;
}

/* ---- Failures ---- */

static bool may_be_renamed(const struct batch *batch, const struct waiting_file *file)
{
    return file->draft && !batch->cause && is_changed(file->name->item->result);
}

/* Takes over `cause`. An output is whole or not there at all, so for it any failure is the end. */
static void give_up_file(struct batch *batch, const struct waiting_file *file,
                         fatinspect_error *cause)
{
    if (is_in_place(batch->destination))
        fatinspect_slimmed_stays(file->name->item->result, cause, &batch->cause);
    else
        fatinspect_error_pass(&batch->cause, cause);
}

/* Takes over `cause`. The files that the record lists then stay as they are. */
static void give_up_record(struct held_record *held, fatinspect_error *cause)
{
    struct batch *batch = held->batch;
    FOR_EACH (file, batch->files)
        for (const struct mention *mention = (*file)->name->mentions; mention;
             mention = mention->next)
            if (mention->record == held->record && may_be_renamed(batch, *file))
                give_up_file(batch, *file, fatinspect_error_copy(cause));
    if (held->digests_written)
        fatinspect_error_pass(&batch->cause,
                              fatinspect_error_wrap(cause, NO_OFFSET,
                                                    "%s has the new hash of a file that was not "
                                                    "replaced; run the command again to fix that",
                                                    held->record->path));
    else
        fatinspect_error_free(cause);
    free(held->old.data);
    held->old.data = NULL;
}

/* ---- Records ---- */

static int compare_folders(const void *a, const void *b)
{
    return strcmp(((const struct held_record *)a)->inode.s,
                  ((const struct held_record *)b)->inode.s);
}

/*
 * All runs lock in the same order, so none waits for ever. Where a file system has no locks, it is
 * still noticed that a record has changed.
 */
static void lock_records(struct batch *batch)
{
    FOR_EACH (held, batch->records) {
        struct path folder =
            fatinspect_path_folder(path_in(batch->destination, held->record->path).s);
        struct stat status = {0};
        fatinspect_remove_leftovers(folder.s, &batch->cause);
        held->folder = fatinspect_claim_folder(folder.s);
        if (held->folder >= 0 && fstat(held->folder, &status) == 0)
            held->inode = fatinspect_inode_key(&status);
    }
    SORT(batch->records, compare_folders);
    FOR_EACH (held, batch->records)
        if (held->folder >= 0 && (held == batch->records.items || compare_folders(held - 1, held)))
            (void)TEMP_FAILURE_RETRY(flock(held->folder, LOCK_EX));
}

static bool read_record(struct held_record *held, fatinspect_error **error)
{
    struct path path = path_in(held->batch->destination, held->record->path);
    if (lstat(path.s, &held->status) == 0) {
        if (!fatinspect_root_read(OUR_ROOT, path.s, &held->old, error))
            return false;
        errno = held->old.failure;
    }
    return held->old.data || FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read %s", path.s);
}

static const struct digest *new_digest(const char *path, void *data)
{
    struct held_record *held = data;
    const struct waiting_file *file = fatinspect_map_find(&held->files, path);
    bool is_new = file && (!file->draft || may_be_renamed(held->batch, file));
    held->digests_wanted += is_new;
    return is_new ? &file->digest : NULL;
}

static bool write_record(struct held_record *held, struct bytes text, fatinspect_error **error)
{
    const struct destination *destination = held->batch->destination;
    struct path path = path_in(destination, held->record->path);
    struct source contents = fatinspect_source_of_memory(text.data, text.size);
    struct draft draft = {path.s, .fd = -1};
    bool ok = fatinspect_write_draft(destination, &(struct name_on_disk){path.s, held->status},
                                     &contents, &draft, error) &&
              was_written(path.s, fatinspect_draft_finish(&draft), error) &&
              is_unchanged(path.s, &held->status, error) &&
              was_written(path.s, fatinspect_draft_rename(&draft, true), error);
    fatinspect_draft_drop(&draft);
    if (!ok)
        return false;
    held->digests_written = held->digests_wanted;
    lstat(path.s, &held->status);
    if (is_in_place(destination))
        fsync(held->folder); /* so that the record is first after a power cut too */
    return true;
}

static bool update_record(struct held_record *held, fatinspect_error **error)
{
    struct arena arena = {0};
    struct bytes text = {(const uint8_t *)held->old.data, held->old.size};
    held->digests_wanted = 0;
    bool ok = held->record->update(text, new_digest, held, &arena, &text, error) &&
              (held->digests_wanted == held->digests_written || write_record(held, text, error));
    fatinspect_arena_release(&arena);
    return ok;
}

/* A record that fails takes its files out, so the records before it may have to change back. */
static void update_records(struct batch *batch)
{
    for (size_t i = 0; i < batch->records.count;) {
        struct held_record *held = &batch->records.items[i++];
        fatinspect_error *cause = NULL;
        if (held->old.data && !update_record(held, &cause)) {
            give_up_record(held, cause);
            i = 0;
        }
    }
}

/* ---- The whole ---- */

/* Returns whether each file that could be renamed was. */
static bool rename_files(struct batch *batch)
{
    bool are_all_renamed = true;
    FOR_EACH (file, batch->files) {
        struct path target = path_in(batch->destination, (*file)->name->path);
        fatinspect_error *cause = NULL;
        if (!may_be_renamed(batch, *file))
            continue;
        if (rename((*file)->draft, target.s) == 0 || was_written(target.s, errno, &cause)) {
            (*file)->draft = NULL;
        } else {
            give_up_file(batch, *file, cause);
            are_all_renamed = false;
        }
    }
    return are_all_renamed;
}

bool fatinspect_batch_commit(struct batch *batch, fatinspect_error **error)
{
    lock_records(batch);
    FOR_EACH (held, batch->records) {
        fatinspect_error *cause = NULL;
        if (!read_record(held, &cause))
            give_up_record(held, cause);
    }
    FOR_EACH (file, batch->files) {
        fatinspect_error *cause = NULL;
        if (may_be_renamed(batch, *file) &&
            !is_unchanged((*file)->name->path, &(*file)->name->status, &cause))
            give_up_file(batch, *file, cause);
    }
    sigset_t before = fatinspect_hold_signals();
    update_records(batch);
    if (!rename_files(batch))
        update_records(batch);
    bool ok = !batch->cause || PASS_ON(error, batch->cause);
    fatinspect_batch_release(batch);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

void fatinspect_batch_release(struct batch *batch)
{
    FOR_EACH (file, batch->files)
        if ((*file)->draft)
            unlink((*file)->draft);
    FOR_EACH (held, batch->records) {
        if (held->folder >= 0)
            close(held->folder);
        fatinspect_map_release(&held->files);
        free(held->old.data);
    }
    free(batch->files.items);
    free(batch->records.items);
    fatinspect_arena_release(&batch->arena);
    *batch = (struct batch){batch->destination};
}
