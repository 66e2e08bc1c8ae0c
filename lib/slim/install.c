#include "slim/install.h"

#include "io/draft.h"
#include "slim/conda_update.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Files that get their names together: the first is the binary, and the others are records. */
struct change {
    const struct destination *destination;
    ARRAY(struct draft *) drafts;
    struct arena arena;
};

static struct draft *add_draft(struct change *change, const char *path, fatinspect_error **error)
{
    struct draft *draft = fatinspect_arena_alloc(&change->arena, 1, sizeof *draft, error);
    const char *target =
        fatinspect_arena_copy(&change->arena, path_in(change->destination, path).s, error);
    if (!draft || !target)
        return NULL;
    *draft = (struct draft){target, .fd = -1};
    return PUSH(change->drafts, draft, error) ? draft : NULL;
}

static struct draft *write_draft(struct change *change, const struct name_on_disk *name,
                                 const struct source *contents, fatinspect_error **error)
{
    struct slim_job *job = change->destination->job;
    struct draft *draft = add_draft(change, name->path, error);
    int failure = draft ? fatinspect_draft_open(draft, draft->target) : 0;
    bool ok = draft && (!failure || cannot_write(draft->target, failure, error)) &&
              fatinspect_copy_bytes(job, contents, draft->fd, draft->target, error) &&
              fatinspect_copy_attributes(name, draft->fd, draft->target, error) &&
              (!(job->flags & FATINSPECT_SLIM_IN_PLACE) || fsync(draft->fd) == 0 ||
               cannot_write(draft->target, errno, error));
    return ok ? draft : NULL;
}

/* One record may list a file under several names, and those mentions come in a row. */
static bool update_record(struct change *change, const struct mention **mention,
                          const struct digest *digest, fatinspect_error **error)
{
    struct name_on_disk name = {(*mention)->record};
    struct path current = path_in(change->destination, name.path);
    struct contents contents;
    if (!fatinspect_root_read(OUR_ROOT, current.s, &contents, error))
        return false;
    struct bytes record = {(const uint8_t *)contents.data, contents.size};
    errno = contents.failure;
    bool ok = (contents.data && stat(name.path, &name.status) == 0) ||
              FAIL_ERRNO(error, FATINSPECT_UNREADABLE, "cannot read %s", current.s);
    for (; ok && *mention && equal((*mention)->record, name.path); *mention = (*mention)->next)
        ok = (ends_with(name.path, ".json") ? fatinspect_conda_record_update
                                            : fatinspect_record_update)(
            &record, (*mention)->name, digest, &change->arena, error);
    struct source source = fatinspect_source_of_memory(record.data, record.size);
    ok = ok && write_draft(change, &name, &source, error);
    free(contents.data);
    return ok;
}

static bool update_records(struct change *change, const struct name_on_disk *name, int fd,
                           fatinspect_error **error)
{
    struct source source;
    struct digest digest;
    bool ok = !name->mentions ||
              (fatinspect_source_of_fd(&source, fd, error) &&
               fatinspect_digest_of(change->destination->job, &source, &digest, error));
    for (const struct mention *mention = name->mentions; ok && mention;)
        ok = update_record(change, &mention, &digest, error);
    return ok;
}

/* All that can run out of room comes before the first rename. Call it with signals held. */
static bool commit(struct change *change, fatinspect_error **error)
{
    FOR_EACH (draft, change->drafts) {
        int failure = (*draft)->fd < 0 ? 0 : fatinspect_draft_finish(*draft);
        if (failure)
            return cannot_write((*draft)->target, failure, error);
    }
    FOR_EACH (draft, change->drafts) {
        int failure = fatinspect_draft_rename(*draft, true);
        if (failure && draft == change->drafts.items)
            return cannot_write((*draft)->target, failure, error);
        if (failure) {
            fatinspect_error_set_errno(error, FATINSPECT_UNWRITABLE, failure,
                                       "it was replaced, but its record %s was not",
                                       (*draft)->target);
            return false;
        }
    }
    return true;
}

/* Commits the change if it is `ok` so far, and releases it. */
static bool conclude(struct change *change, bool ok, fatinspect_error **error)
{
    sigset_t before = fatinspect_hold_signals();
    ok = ok && commit(change, error);
    FOR_EACH (draft, change->drafts)
        fatinspect_draft_drop(*draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(change->drafts.items);
    fatinspect_arena_release(&change->arena);
    return ok;
}

/* Another program's change to the file must not be lost under ours. */
static bool is_as_listed(const struct name_on_disk *name, fatinspect_error **error)
{
    struct stat now;
    return (lstat(name->path, &now) == 0 && has_identity(&now, identity_of(&name->status))) ||
           FAIL(error, FATINSPECT_UNREADABLE, "the file changed while it was being slimmed");
}

bool fatinspect_install_slimmed(const struct destination *destination,
                                const struct name_on_disk *name, const struct source *contents,
                                fatinspect_error **error)
{
    struct change change = {destination};
    const struct draft *draft = write_draft(&change, name, contents, error);
    bool ok = draft && fatinspect_item_prove(destination->job, name->item, draft->fd, error) &&
              update_records(&change, name, draft->fd, error) && is_as_listed(name, error);
    return conclude(&change, ok, error);
}

bool fatinspect_install_link(const struct destination *destination, const struct name_on_disk *name,
                             const struct name_on_disk *installed, bool has_changed,
                             fatinspect_error **error)
{
    struct change change = {destination};
    struct path first = path_in(destination, installed->path);
    struct draft *draft = add_draft(&change, name->path, error);
    int fd = draft && has_changed ? fatinspect_open_for_reading(first.s, error) : -1;
    bool ok = draft && (!has_changed || (fd >= 0 && update_records(&change, name, fd, error)));
    if (fd >= 0)
        close(fd);
    if (ok) {
        int failure = fatinspect_draft_path(draft->target, draft->path);
        draft->has_name = !failure && link(first.s, draft->path) == 0;
        ok = draft->has_name || cannot_write(draft->target, failure ? failure : errno, error);
    }
    return conclude(&change, ok, error);
}

/* Python compares the time of a source with the one in its compiled form. */
bool fatinspect_install_copy(const struct destination *destination, const struct name_on_disk *name,
                             fatinspect_error **error)
{
    struct change change = {destination};
    fatinspect_error *cause = NULL;
    struct source source;
    int fd = fatinspect_open_for_reading(name->path, &cause);
    const struct draft *draft = fd >= 0 && fatinspect_source_of_fd(&source, fd, &cause)
                                    ? write_draft(&change, name, &source, &cause)
                                    : NULL;
    if (draft)
        futimens(draft->fd, (struct timespec[]){name->status.st_atim, name->status.st_mtim});
    if (fd >= 0)
        close(fd);
    if (cause)
        fatinspect_error_pass(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", name->path));
    return conclude(&change, draft != NULL, error);
}
