#include "doctor/conda_owners.h"

#include "core/base/pool.h"
#include "doctor/conda_record.h"
#include "doctor/packages.h"

#include <stdlib.h>

/* A binary that a conda record lists. */
struct listed_binary {
    struct binary *binary;
    bool under_own_name; /* and not through a link */
};

/* One record in conda-meta, as a worker has read it. */
struct conda_record {
    const struct diagnosis *diagnosis;
    const char *prefix;
    struct path path;
    struct contents contents;
    ARRAY(struct listed_binary) binaries;
    fatinspect_error *cause;
};

struct conda_job {
    struct diagnosis *diagnosis;
    const char *prefix;
    ARRAY(const char *) names; /* of the records */
};

static void note_conda_file(const char *path, void *data)
{
    struct conda_record *record = data;
    struct stat status;
    if (!fatinspect_may_be_binary(path) ||
        !fatinspect_root_stat(record->diagnosis->root,
                              fatinspect_path("%s/%s", record->prefix, path).s, &status))
        return;
    struct listed_binary listed = {fatinspect_binary_of(record->diagnosis, &status)};
    if (!listed.binary)
        return;
    listed.under_own_name = equal(base_name(path), base_name(listed.binary->path));
    (void)PUSH(record->binaries, listed, &record->cause);
}

static void free_conda_record(void *result)
{
    struct conda_record *record = result;
    fatinspect_error_free(record->cause);
    free(record->binaries.items);
    free(record);
}

static void *read_conda_record(void *context, void *scratch, size_t index, fatinspect_error **error)
{
    (void)scratch;
    const struct conda_job *job = context;
    struct conda_record *record = allocated(calloc(1, sizeof *record), error);
    if (!record)
        return NULL;
    struct contents *contents = &record->contents;
    record->diagnosis = job->diagnosis;
    record->prefix = job->prefix;
    record->path = fatinspect_path("%s/conda-meta/%s", job->prefix, job->names.items[index]);
    if (fatinspect_root_read(job->diagnosis->root, record->path.s, contents, &record->cause) &&
        contents->data && fatinspect_can_read_conda_records(NULL))
        fatinspect_conda_record_read(
            (struct bytes){(const uint8_t *)contents->data, contents->size}, note_conda_file,
            record, &record->cause);
    free(contents->data);
    return record;
}

/* A corrupt record costs only a package's name in the findings, so it fails nothing. */
static bool add_conda_package(struct diagnosis *diagnosis, const char *name,
                              const struct conda_record *record)
{
    if (record->cause && !is_content_error(record->cause))
        return PASS_ON(diagnosis->error, fatinspect_error_copy(record->cause));
    struct package *package = NULL;
    if (!fatinspect_report_unread_record(diagnosis, record->path.s, record->contents.failure) ||
        !(package = fatinspect_add_package(diagnosis, name, true)))
        return false;
    FOR_EACH (listed, record->binaries) {
        /* Links to a library may belong to another package, such as its -dev one. */
        const struct package *owner = listed->binary->package;
        if (!owner || (listed->under_own_name && !owner->is_wheel))
            listed->binary->package = package;
    }
    return !record->cause ||
           fatinspect_diagnosis_unchecked(diagnosis, 0, "Which files conda-meta/%s lists: %s.",
                                          name, fatinspect_error_message(record->cause));
}

static bool store_conda_record(void *context, size_t index, void *record, fatinspect_error **error)
{
    (void)error; /* it is that of the diagnosis */
    const struct conda_job *job = context;
    bool ok = add_conda_package(job->diagnosis, job->names.items[index], record);
    free_conda_record(record);
    return ok;
}

/* Parsing these is a large part of a diagnosis, so it is shared among the threads. */
bool fatinspect_find_conda_owners(struct diagnosis *diagnosis, const char *prefix,
                                  const struct folder *folder)
{
    struct conda_job context = {diagnosis, prefix};
    bool ok = true;
    FOR_EACH (entry, folder->entries)
        if (ok && ends_with(entry->name, ".json"))
            ok = PUSH(context.names, entry->name, diagnosis->error);
    struct progress progress = PROGRESS(&diagnosis->options, "reading packages", 0);
    struct pool_job job = {
        .count = context.names.count,
        .context = &context,
        .work = read_conda_record,
        .deliver = store_conda_record,
        .discard = free_conda_record,
        .backlog = context.names.count,
        .progress = &progress,
    };
    ok = ok && fatinspect_pool_run(&job, diagnosis->error);
    free(context.names.items);
    return ok;
}
