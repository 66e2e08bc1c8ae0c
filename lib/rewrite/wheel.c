/* Rewrites the members of a wheel, and updates its RECORD. */
#include "core/index/sniff.h"
#include "rewrite/digests.h"
#include "rewrite/item.h"
#include "rewrite/zip_writer.h"
#include "tree/archive/copy.h"
#include "tree/archive/zip_member.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
    LARGEST_RECORD = 256 << 20
};

struct rewriting {
    struct workshop *shop;
    const struct source *wheel;
    struct zip_directory directory;
    struct map entries;         /* by name */
    struct new_member *members; /* in their order */
    const struct zip_entry *record_entry;
    struct buffer old_record;
    struct bytes record;
    struct map digests; /* of the new members, by name */
};

static bool find_record(struct rewriting *job, fatinspect_error **error)
{
    FOR_EACH (entry, job->directory.entries) {
        void **slot = fatinspect_map_slot(&job->entries, entry->name, error);
        if (!slot)
            return false;
        if (*slot && !entry->is_folder)
            return REFUSE(error, "it has two members named %.200s", entry->name);
        *slot = entry;
        if (fnmatch("*.dist-info/RECORD.*", entry->name, FNM_PATHNAME) == 0)
            return REFUSE(error, "it is signed");
        if (fnmatch("*.dist-info/RECORD", entry->name, FNM_PATHNAME) != 0)
            continue;
        if (job->record_entry || entry->size > LARGEST_RECORD)
            return REFUSE(error, "it has several RECORD files, or its RECORD is too large");
        job->record_entry = entry;
    }
    return job->record_entry || REFUSE(error, "it is a zip file, but not a wheel");
}

static bool spool_stream(struct stream *stream, void *data, fatinspect_error **error)
{
    struct workshop *shop = data;
    bool ok = fatinspect_copy_to_spool(stream, &shop->spool, shop->job->options.max_member_size, 1,
                                       &shop->job->progress, error);
    shop->spooled = fatinspect_spool_source(&shop->spool, 0);
    return ok;
}

/* The source lasts as long as the workshop. NULL on failure. */
static const struct source *unpack(struct rewriting *job, const struct zip_entry *entry,
                                   fatinspect_error **error)
{
    struct workshop *shop = job->shop;
    struct source *source = fatinspect_arena_alloc(&shop->arena, 1, sizeof *source, error);
    struct unpacking unpacking = {&shop->job->options};
    struct zip_reader reader = {0};
    uint64_t start = shop->spool.size;
    bool ok =
        source && fatinspect_zip_member_read((struct zip_member){job->wheel, entry, &unpacking},
                                             &reader, spool_stream, shop, error);
    fatinspect_zip_reader_release(&reader);
    if (ok)
        *source = fatinspect_spool_source(&shop->spool, start);
    return ok ? source : NULL;
}

static bool rewrite_member(struct rewriting *job, struct item *item, const struct zip_entry *entry,
                           struct patchwork *bytes, fatinspect_error **error)
{
    if (item->file && item->file->source.size == entry->size)
        return fatinspect_item_rewrite(job->shop, item, bytes, error);
    item->result->old_size = item->result->new_size = entry->size;
    fatinspect_error *cause = NULL;
    enum content content;
    const struct source *source = is_candidate(item->result) ? unpack(job, entry, &cause) : NULL;
    if (source && fatinspect_sniff_source(source, &content, &cause) &&
        (content == CONTENT_ARCHIVE ||
         REFUSE(&cause, "it is itself an archive or a compressed file")))
        fatinspect_rewrite_archive(job->shop, item, source, bytes, &cause);
    return !cause || fatinspect_slimmed_stays(item->result, cause, error);
}

static struct new_member *member_for(const struct rewriting *job, const struct zip_entry *entry)
{
    return &job->members[entry - job->directory.entries.items];
}

/* The sizes of cubins that are not yet compiled are too uncertain to be worth packing for. */
static bool is_rough_guess(const struct rewrite_job *job)
{
    return job->precompiling && (job->flags & FATINSPECT_SLIM_DRY_RUN);
}

static bool take_member(struct rewriting *job, struct item *item, fatinspect_error **error)
{
    const struct zip_entry *entry = fatinspect_map_find(&job->entries, item->member);
    if (!entry)
        return REFUSE(error, "its zip directory does not list %.200s", item->member);
    struct workshop *shop = job->shop;
    struct patchwork bytes = {0};
    shop->guessed_bytes = 0;
    bool ok = rewrite_member(job, item, entry, &bytes, error);
    if (ok && is_changed(item->result) && !is_rough_guess(shop->job)) {
        struct source source = fatinspect_patchwork_source(&bytes);
        struct digest *digest = fatinspect_arena_alloc(&shop->arena, 1, sizeof *digest, error);
        ok = digest && fatinspect_zip_pack(shop, entry, &bytes, member_for(job, entry), error) &&
             fatinspect_digest_of(shop->job, &source, digest, error) &&
             fatinspect_map_set(&job->digests, entry->name, digest, error);
        /* What zeros stand for in an estimate will not deflate. */
        if (entry->method != ZIP_STORED)
            fatinspect_patchwork_add(&member_for(job, entry)->stored, NULL, 0, shop->guessed_bytes);
    }
    fatinspect_patchwork_release(&bytes);
    return ok;
}

static const struct digest *new_digest(const char *path, void *digests)
{
    return fatinspect_map_find(digests, path);
}

static bool write_wheel(struct rewriting *job, struct patchwork *bytes, fatinspect_error **error)
{
    if (!fatinspect_python_record_update(job->record, new_digest, &job->digests, bytes->arena,
                                         &job->record, error))
        return false;
    struct patchwork record = {bytes->arena};
    fatinspect_patchwork_add_bytes(&record, job->record.data, job->record.size);
    bool ok = fatinspect_zip_pack(job->shop, job->record_entry, &record,
                                  member_for(job, job->record_entry), error) &&
              fatinspect_zip_write(job->wheel, &job->directory, job->members, bytes, error);
    fatinspect_patchwork_release(&record);
    return ok;
}

static bool rewrite(struct rewriting *job, struct item *item, struct patchwork *bytes,
                    fatinspect_error **error)
{
    const struct source *record =
        find_record(job, error) ? unpack(job, job->record_entry, error) : NULL;
    job->members = fatinspect_arena_alloc(bytes->arena, job->directory.entries.count + 1,
                                          sizeof *job->members, error);
    if (!record || !job->members ||
        !fatinspect_source_load(record, 0, record->size, &job->old_record, &job->record, error))
        return false;
    FOR_EACH (member, item->members)
        if ((*member)->is_reported && !take_member(job, *member, error))
            return false;
    fatinspect_slimmed_sum_up(item->result);
    if (!is_changed(item->result) || is_rough_guess(job->shop->job))
        return true;
    if (!write_wheel(job, bytes, error))
        return false;
    item->result->new_size = bytes->size;
    return job->shop->job->precompiling || bytes->size < job->wheel->size ||
           REFUSE(error, "the new wheel would not be smaller");
}

bool fatinspect_rewrite_wheel(struct workshop *shop, struct item *item, const struct source *wheel,
                              struct patchwork *bytes, fatinspect_error **error)
{
    struct rewriting job = {shop, wheel};
    bytes->arena = &shop->arena;
    bool ok = fatinspect_zip_directory_read(wheel, &shop->job->options, &job.directory, error) &&
              rewrite(&job, item, bytes, error);
    for (size_t i = 0; job.members && i < job.directory.entries.count; i++)
        fatinspect_patchwork_release(&job.members[i].stored);
    fatinspect_zip_directory_release(&job.directory);
    fatinspect_map_release(&job.entries);
    fatinspect_map_release(&job.digests);
    free(job.old_record.data);
    return ok;
}
