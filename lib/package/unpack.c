/*
 * An error from a static function here describes only the member in hand. The caller stores that
 * error in a file of the scan, so one bad member does not hide the others.
 */
#include "package/unpack.h"

#include "core/index/open.h"
#include "core/index/sniff.h"
#include "package/archive_tree.h"
#include "package/containers.h"
#include "package/index.h"
#include "package/static_archive.h"
#include "tree/archive/copy.h"
#include "tree/archive/gzip.h"
#include "tree/archive/libarchive.h"
#include "tree/archive/zip_member.h"
#include "tree/container/marker.h"
#include "tree/pattern.h"

#include <stdlib.h>

enum {
    EMPTY_TAR_SIZE = 1024
};

static bool take_source(struct visit visit, const struct source *uncached,
                        fatinspect_error **error);
static bool take_stream(struct visit visit, struct stream *stream, fatinspect_error **error);

static bool skip(const struct visit *visit)
{
    visit->unpacked->others++;
    return true;
}

/* No pattern can be meant for a binary that comes through a pipe, since it has no name. */
static bool is_wanted(const struct visit *visit)
{
    const char *path = visit->place.path;
    bool is_piped = visit->place.named && (equal(path, "-") || *path == '(');
    return visit->place.is_included || visit->is_provisional || is_piped;
}

static bool skip_unwanted(const struct visit *visit, fatinspect_error **error)
{
    return visit->place.named
               ? fatinspect_visit_warn(visit, "since no include pattern matches it", error)
               : skip(visit);
}

static bool take_binary(const struct visit *visit, const struct source *source,
                        fatinspect_error **error)
{
    if (!is_wanted(visit))
        return skip_unwanted(visit, error);
    fatinspect_file *file = fatinspect_visit_add_file(visit, error);
    if (!file)
        return false;
    fatinspect_file_read(file, source);
    return fatinspect_file_status(file) != FATINSPECT_NO_MEMORY || allocated(NULL, error);
}

/* For what is neither a binary nor a package, and starts with these bytes. */
static bool check_other(const struct visit *visit, enum content content, struct bytes start,
                        bool may_be_empty_tar, fatinspect_error **error)
{
    if (content == CONTENT_FOREIGN || content == CONTENT_BITCODE ||
        (may_be_empty_tar && visit->expected == EXPECT_ARCHIVE && fatinspect_is_all_zeros(start)))
        return true;
    bool is_cut = content == CONTENT_FRAGMENT && start.size && visit->expected;
    return is_cut ? DAMAGED(error, start.size, "the file is cut short")
                  : fatinspect_check_unknown_bytes(visit->expected, start, error);
}

static bool skip_other(const struct visit *visit, enum content content, fatinspect_error **error)
{
    if (ends_with(visit->place.path, ".run"))
        return fatinspect_visit_warn(visit, "as a script; if it is an installer, unpack it", error);
    return content == CONTENT_BITCODE && expects_binary(visit->expected)
               ? fatinspect_visit_warn(
                     visit, "LLVM bitcode or LTO-IR; inspect the binary that is linked from it",
                     error)
               : skip(visit);
}

static bool take_archive_member(const char *name, const struct source *contents, void *data,
                                fatinspect_error **error)
{
    struct visit *archive = data;
    struct visit inner;
    fatinspect_error *cause = NULL;
    if (!fatinspect_visit_enter(archive, name, &inner, error))
        return false;
    inner.place.inner_at = archive->place.inner_at; /* "bar.o" means little without "libfoo.a" */
    inner.in_static_archive = true;
    if (inner.expected == EXPECT_BINARY) /* an import library names its members after the DLL */
        inner.expected = EXPECT_BINARY_OR_TEXT;
    if (inner.place.is_excluded)
        skip(&inner);
    else
        take_source(inner, contents, &cause);
    return fatinspect_visit_leave(&inner, cause, error);
}

static bool take_archive(struct visit visit, const struct source *source, fatinspect_error **error)
{
    if (visit.in_static_archive)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "a static archive within a static archive");
    return fatinspect_static_archive_walk(source, options_of(&visit), take_archive_member, &visit,
                                          error);
}

/* A wheel is one package, whatever its records say. */
static bool is_record(const struct visit *visit)
{
    return visit->place.parent && !ends_with(visit->place.parent->path, ".whl") &&
           fatinspect_is_package_record(visit->place.path);
}

/* Whether to read a member of a package. If not, `cause` may say what is wrong with it. */
static bool should_read(const struct visit *member, uint64_t size, fatinspect_error **cause)
{
    uint64_t limit = options_of(member)->max_member_size;
    const char *name = member->place.path + member->place.inner_at;
    if (member->place.is_excluded && !member->is_provisional && !is_record(member))
        return !skip(member);
    if (!member->place.is_excluded &&
        (starts_with(name, "CMakeFiles/") || strstr(name, "/CMakeFiles/"))) {
        fatinspect_note_member(member, (struct member_note){NOTED_CMAKE_FILE}, cause);
        return false;
    }
    return size <= limit || OVER_LIMIT(cause, "its size", "max-member-size", limit);
}

/* What goes wrong in the stream itself is the fault of the package that it comes from. */
static bool take_member(struct stream *stream, void *data, fatinspect_error **error)
{
    const struct visit *visit = data;
    fatinspect_error *cause = NULL;
    return take_stream(*visit, stream, &cause) ||
           (fatinspect_visit_tolerate(visit, stream->has_failed ? 0 : visit->tolerates, cause,
                                      error) &&
            fatinspect_stream_finish(stream, error));
}

/* The bytes go by the first name of a file where the last, which brings them, is not asked for. */
static bool take_under_name(struct visit *tar, struct visit *last, const struct member *member,
                            fatinspect_error **error)
{
    bool takes_first = member->first_name &&
                       (!last->place.is_included || last->place.is_excluded) &&
                       !fatinspect_path_is_excluded(options_of(tar), member->first_name, 0);
    if (!takes_first)
        return !should_read(last, member->size, error) ||
               take_member(member->contents, last, error);
    struct visit first;
    fatinspect_error *cause = NULL;
    if (!fatinspect_note_member(last, (struct member_note){NOTED_HARD_LINK, member->first_name},
                                error) ||
        !fatinspect_visit_enter(tar, member->first_name, &first, error))
        return false;
    if (should_read(&first, member->size, &cause))
        take_member(member->contents, &first, &cause);
    first.is_provisional &= !member->contents->has_failed;
    return fatinspect_visit_leave(&first, cause, error);
}

static bool take_tar_member(const struct member *member, void *data, fatinspect_error **error)
{
    struct visit *tar = data;
    struct visit inner;
    fatinspect_error *cause = NULL;
    if (!fatinspect_visit_enter(tar, member->name, &inner, error))
        return false;
    inner.threads = tar->threads;
    if (member->link_target)
        fatinspect_note_member(
            &inner,
            (struct member_note){member->is_hard_link ? NOTED_HARD_LINK : NOTED_LINK,
                                 member->link_target},
            &cause);
    else if (member->contents)
        take_under_name(tar, &inner, member, &cause);
    inner.is_provisional &= !member->contents || !member->contents->has_failed;
    return fatinspect_visit_leave(&inner, cause, error);
}

/* A link may come after its target, so it is known only at the end which members are included. */
static bool take_tar(struct visit visit, struct stream *stream, enum member_format format,
                     fatinspect_error **error)
{
    struct archive_start start = archive_start_of(&visit);
    visit.has_links = true;
    bool ok = fatinspect_walk_members(stream, format, &visit.unpacker->unpacking, take_tar_member,
                                      &visit, error);
    return fatinspect_finish_archive(&visit, start, error) && ok;
}

struct zip_task {
    const struct zip_entry *entry;
    struct unpacked *unpacked;
};

struct zip_visit {
    struct visit visit;
    struct source zip;
    struct zip_task *tasks;
    uint64_t total_size; /* of its members */
};

/* Mode bits have no checksum, so a member is taken for a link only if it holds a path. */
static bool take_zip_link(struct stream *stream, void *data, fatinspect_error **error)
{
    const struct visit *visit = data;
    struct bytes start;
    if (!fatinspect_stream_peek(stream, SNIFF_SIZE, &start, error))
        return false;
    const char *target = (const char *)start.data;
    if (!start.size || start.size >= SNIFF_SIZE || strcspn(target, "\n<") < start.size)
        return take_member(stream, data, error);
    return fatinspect_note_member(visit, (struct member_note){NOTED_LINK, target}, error);
}

static void *take_zip_member(void *context, void *reader, size_t index, fatinspect_error **error)
{
    const struct zip_visit *zip = context;
    struct zip_task *task = &zip->tasks[index];
    const struct zip_entry *entry = task->entry;
    struct visit outer = zip->visit;
    struct visit inner;
    fatinspect_error *cause = NULL;
    outer.unpacked = task->unpacked;
    if (!fatinspect_visit_enter(&outer, entry->name, &inner, error))
        return NULL;
    inner.threads = share_of_threads(outer.threads, entry->size, zip->total_size);
    struct zip_member member = {&zip->zip, entry, &outer.unpacker->unpacking,
                                outer.place.depth ? NULL : outer.unpacker->progress};
    if (!entry->is_folder && should_read(&inner, entry->size, &cause))
        fatinspect_zip_member_read(member, reader, entry->may_be_link ? take_zip_link : take_member,
                                   &inner, &cause);
    return fatinspect_visit_leave(&inner, cause, error) ? task : NULL;
}

static int compare_largest_first(const void *first, const void *second)
{
    const struct zip_entry *a = ((const struct zip_task *)first)->entry;
    const struct zip_entry *b = ((const struct zip_task *)second)->entry;
    return a->size != b->size ? ORDER(b->size, a->size) : ORDER(a, b);
}

/* One member is often most of a wheel, so the largest start first. Results keep the zip's order. */
static bool take_zip_members(struct zip_visit *zip, const struct zip_directory *directory,
                             struct unpacked *results, fatinspect_error **error)
{
    struct visit *visit = &zip->visit;
    struct archive_start start = archive_start_of(visit);
    size_t count = directory->entries.count;
    for (size_t i = 0; i < count; i++) {
        zip->tasks[i] = (struct zip_task){&directory->entries.items[i], &results[i]};
        zip->total_size += directory->entries.items[i].size;
        visit->has_links |= directory->entries.items[i].may_be_link;
    }
    qsort(zip->tasks, count, sizeof *zip->tasks, compare_largest_first);
    struct pool_job job = {
        .count = count,
        .context = zip,
        .work = take_zip_member,
        .scratch_size = sizeof(struct zip_reader),
        .release_scratch = fatinspect_zip_reader_release,
        .backlog = count,
        .progress = visit->unpacker->progress,
        .threads = MAX(visit->threads, 1U),
    };
    bool ok = fatinspect_pool_run(&job, error);
    for (size_t i = 0; i < count; i++) {
        ok = ok && fatinspect_unpacked_append(visit->unpacked, &results[i], error);
        fatinspect_unpacked_release(&results[i]);
    }
    return fatinspect_finish_archive(visit, start, error) && ok;
}

static bool take_zip(struct visit visit, const struct source *source, fatinspect_error **error)
{
    struct zip_directory directory = {.names = {0}};
    struct zip_visit zip = {visit, *source};
    struct unpacked *results = NULL;
    zip.zip.cache = NULL;
    bool ok =
        fatinspect_zip_directory_read(source, options_of(&visit), &directory, error) &&
        fatinspect_visit_as_package(&zip.visit, error) &&
        (zip.tasks = allocated(calloc(directory.entries.count + 1, sizeof *zip.tasks), error)) &&
        (results = allocated(calloc(directory.entries.count + 1, sizeof *results), error)) &&
        take_zip_members(&zip, &directory, results, error);
    free(results);
    free(zip.tasks);
    fatinspect_zip_directory_release(&directory);
    return ok;
}

static bool take_expanded(struct stream *stream, void *data, fatinspect_error **error)
{
    struct visit visit = *(struct visit *)data;
    visit.place.depth += visit.expanded; /* a .tar.gz is one level, but a .gz.gz is two */
    visit.expanded = true;
    return take_stream(visit, stream, error);
}

/* The copy stays for as long as a file with GPU code may be decoded from it. */
static bool take_copy(struct visit visit, struct stream *stream, struct spool *spool,
                      fatinspect_error **error)
{
    struct unpacked *unpacked = visit.unpacked;
    uint64_t start = spool->size;
    size_t first = unpacked->files.count;
    size_t first_hidden = unpacked->hidden.count;
    /* An image is limited file by file, and as a whole by what its input expands to. */
    uint64_t limit = visit.is_copied_tar ? UINT64_MAX : options_of(&visit)->max_member_size;
    bool ok = fatinspect_copy_to_spool(stream, spool, limit, visit.threads,
                                       visit.unpacker->progress, error);
    struct source source = fatinspect_spool_source(spool, start);
    ok = ok && take_source(visit, &source, error);

    bool needed = unpacked->hidden.count > first_hidden;
    for (size_t i = first; i < unpacked->files.count; i++)
        needed |= unpacked->files.items[i]->fatbins.count > 0;
    if (!needed)
        fatinspect_spool_rewind(spool, start);
    return ok;
}

static bool take_lasting_copy(struct visit visit, struct stream *stream, fatinspect_error **error)
{
    struct spool spool;
    if (!fatinspect_spool_borrow(visit.unpacker->spools, &spool, error))
        return false;
    bool ok = take_copy(visit, stream, &spool, error);
    fatinspect_spool_give_back(visit.unpacker->spools, spool);
    return ok;
}

static bool take_zip_stream(struct visit visit, struct stream *stream, fatinspect_error **error)
{
    struct spool brief = EMPTY_SPOOL;
    bool ok = take_copy(visit, stream, &brief, error);
    fatinspect_spool_close(&brief);
    return ok;
}

/* Reads to the end, which verifies checksums, and shows a zip that follows other data. */
static bool take_other_stream(const struct visit *visit, enum content content, struct bytes start,
                              struct stream *stream, fatinspect_error **error)
{
    struct buffer buffer = {0};
    struct bytes tail;
    bool ok = check_other(visit, content, start, false, error) &&
              fatinspect_stream_tail(stream, ZIP_TAIL_SIZE, &buffer, &tail, error);
    bool hides_zip = ok && fatinspect_ends_as_zip(tail);
    free(buffer.data);
    if (hides_zip)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "it has a zip after other data; unpack the archive that contains it, and "
                    "inspect the unpacked file");
    if (ok && visit->place.named)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "its decompressed data is not a binary or a package");
    return ok && skip_other(visit, content, error);
}

static bool take_stream(struct visit visit, struct stream *stream, fatinspect_error **error)
{
    struct unpacking *unpacking = &visit.unpacker->unpacking;
    enum content content;
    struct bytes start;
    if (!fatinspect_sniff_stream(stream, &content, &start, error) ||
        (is_bundle(content) && !may_nest(&visit, error)))
        return false;
    if (visit.place.is_excluded && !is_binary(content) && !is_record(&visit))
        return skip(&visit);
    visit.is_provisional &= !is_bundle(content) || content == CONTENT_ARCHIVE;
    if (content == CONTENT_GZIP)
        return fatinspect_gunzip(stream, unpacking, take_expanded, &visit, error);
    if (content == CONTENT_COMPRESSED)
        return fatinspect_expand(stream, unpacking, take_expanded, &visit, error) &&
               fatinspect_stream_finish(stream, error);
    if (content == CONTENT_TAR && !stream->skip && fatinspect_tar_starts_as_image(start)) {
        visit.is_copied_tar = true;
        return take_lasting_copy(visit, stream, error);
    }
    if (content == CONTENT_TAR || content == CONTENT_CPIO)
        return take_tar(visit, stream, content == CONTENT_TAR ? WHOLE_TAR : CPIO, error);
    if (fatinspect_marks_image(base_name(visit.place.path + visit.place.inner_at), start))
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "it belongs to a container image, whose layers are merged only in a folder or "
                    "a tar of its own; unpack the archive that contains it");
    bool may_be_zip = content == CONTENT_OTHER && memmem(start.data, start.size, "PK\3\4", 4);
    if (content == CONTENT_ZIP)
        return take_zip_stream(visit, stream, error);
    if (is_bundle(content) || may_be_zip || expects_archive(visit.expected) ||
        (is_binary(content) && is_wanted(&visit)))
        return take_lasting_copy(visit, stream, error);
    if (is_record(&visit))
        return skip(&visit) && fatinspect_note_record(&visit, stream, error);
    return is_wanted(&visit) ? take_other_stream(&visit, content, start, stream, error)
                             : skip_unwanted(&visit, error);
}

static bool take_contained(struct visit visit, const struct source *source,
                           fatinspect_error **error)
{
    if (source)
        return take_source(visit, source, error);
    return is_wanted(&visit) ? skip_other(&visit, CONTENT_OTHER, error) : skip(&visit);
}

static bool take_package(struct visit visit, const struct source *source, enum content content,
                         fatinspect_error **error)
{
    if (content == CONTENT_THIN_ARCHIVE)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "a thin archive only names its members; inspect those (`ar t` lists them)");
    if (content == CONTENT_UNREAD_ARCHIVE)
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "7z, RAR, cab, lzop, AppImages of type 1 and the cpio of RPM 6 or of an RPM "
                    "with a file over 4 GiB are not "
                    "read; unpack it");
    if (!may_nest(&visit, error))
        return false;
    if (content == CONTENT_ARCHIVE)
        return take_archive(visit, source, error);
    bool is_container = is_file_system(content);
    if (content == CONTENT_TAR &&
        !fatinspect_tar_holds_image(source, options_of(&visit), &is_container, error))
        return false;
    if (is_container)
        return fatinspect_take_container(visit, source, content, take_contained, error) &&
               fatinspect_source_unchanged(source, error);
    struct source_stream input =
        fatinspect_source_stream(source, visit.place.depth ? NULL : visit.unpacker->progress);
    bool ok = content == CONTENT_ZIP ? take_zip(visit, source, error)
                                     : take_stream(visit, &input.stream, error);
    fatinspect_stream_release(&input.stream);
    return ok && fatinspect_source_unchanged(source, error);
}

static bool take_other_source(const struct visit *visit, const struct source *source,
                              enum content content, fatinspect_error **error)
{
    if (!is_wanted(visit) && !expects_archive(visit->expected))
        return skip_unwanted(visit, error);
    struct buffer buffer = {0};
    struct bytes start;
    bool ok = !visit->expected ||
              (fatinspect_source_load(source, 0, MIN(source->size, (uint64_t)SNIFF_SIZE), &buffer,
                                      &start, error) &&
               check_other(visit, content, start, visit->expanded || source->size == EMPTY_TAR_SIZE,
                           error));
    free(buffer.data);
    return ok && (visit->place.named ? take_binary(visit, source, error)
                                     : skip_other(visit, content, error));
}

static bool take_source(struct visit visit, const struct source *uncached, fatinspect_error **error)
{
    struct read_cache cache;
    struct source source = fatinspect_source_cached(uncached, &cache);
    bool skips_packages = options_of(&visit)->flags & FATINSPECT_SKIP_PACKAGES;
    enum content content;
    if (!fatinspect_sniff_source(&source, &content, error))
        return false;
    if (skips_packages && !is_binary(content) &&
        (is_bundle(content) || expects_archive(visit.expected)))
        return skip(&visit);
    if (is_bundle(content))
        return take_package(visit, &source, content, error);

    /* unzip also reads what follows a script or a program, as in a .pyz. */
    bool has_zip = false;
    if (!skips_packages && !visit.in_static_archive && content < CONTENT_COFF &&
        !fatinspect_source_ends_as_zip(&source, &has_zip, error))
        return false;
    if (!is_binary(content) && !has_zip)
        return take_other_source(&visit, &source, content, error);
    return (!is_binary(content) || take_binary(&visit, &source, error)) &&
           (!has_zip || take_package(visit, &source, CONTENT_ZIP, error));
}

/* Takes over `cause`, which may be NULL. */
static bool end_input(const struct visit *visit, fatinspect_error *cause, fatinspect_error **error)
{
    fatinspect_error *left = NULL;
    return !cause || fatinspect_visit_tolerate(visit, visit->tolerates, cause, &left) ||
           fatinspect_visit_fail(visit, left, error);
}

bool fatinspect_unpack(struct unpacker *unpacker, struct unpacked *unpacked, struct place place,
                       const struct source *source, fatinspect_error **error)
{
    struct visit visit = fatinspect_visit_input(unpacker, unpacked, place);
    fatinspect_error *cause = NULL;
    take_source(visit, source, &cause);
    return end_input(&visit, cause, error);
}

bool fatinspect_unpack_image_folder(struct unpacker *unpacker, struct unpacked *unpacked,
                                    struct place place, const char *folder,
                                    fatinspect_error **error)
{
    struct visit visit = fatinspect_visit_input(unpacker, unpacked, place);
    fatinspect_error *cause = NULL;
    if (options_of(&visit)->flags & FATINSPECT_SKIP_PACKAGES)
        return skip(&visit);
    fatinspect_take_image(visit, &(struct root){folder}, "", take_contained, &cause);
    return end_input(&visit, cause, error);
}
