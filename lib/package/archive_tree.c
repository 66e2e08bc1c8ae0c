#include "package/archive_tree.h"

#include "package/grouping.h"
#include "tree/pattern.h"

#include <stdlib.h>

enum {
    LARGEST_RECORD = 64 << 20
};

struct archive_tree {
    struct file_tree tree;
    struct root root;
    const struct visit *archive;
    struct archive_start start;
    fatinspect_error **error;
};

struct member_file {
    struct stored_file stored;
    struct bytes record;
    bool is_included;
};

bool fatinspect_note_member(const struct visit *member, struct member_note note,
                            fatinspect_error **error)
{
    struct arena *arena = &member->unpacked->strings;
    note.name = fatinspect_arena_copy(arena, member->place.path + member->place.inner_at, error);
    note.is_included = member->place.is_included && !member->place.is_excluded;
    return note.name &&
           (!note.text || (note.text = fatinspect_arena_copy(arena, note.text, error))) &&
           PUSH(member->unpacked->notes, note, error);
}

bool fatinspect_note_record(const struct visit *member, struct stream *stream,
                            fatinspect_error **error)
{
    struct buffer buffer = {0};
    struct bytes all;
    bool ok = fatinspect_stream_tail(stream, LARGEST_RECORD, &buffer, &all, error) &&
              fatinspect_count_member(&member->unpacker->unpacking, all.size, error) &&
              fatinspect_buffer_reserve(&buffer, all.size + 1, error);
    if (ok)
        buffer.data[all.size] = '\0';
    ok = ok && fatinspect_note_member(
                   member, (struct member_note){NOTED_RECORD, (const char *)buffer.data}, error);
    free(buffer.data);
    return ok;
}

static bool open_record(struct store *store, const struct stored_file *file, struct source *source,
                        fatinspect_error **error)
{
    (void)store, (void)error;
    struct bytes record = ((const struct member_file *)file)->record;
    *source = fatinspect_source_of_memory(record.data, record.size);
    return true;
}

/* A name that can have no place, such as a hard link to what was left out, is passed over. */
static bool put(struct archive_tree *it, struct member_note note, uint64_t size)
{
    static struct store store = {open_record};
    struct member_file *file = fatinspect_arena_alloc(&it->tree.arena, 1, sizeof *file, it->error);
    if (!file ||
        MAX(strlen(note.name), note.kind == NOTED_HARD_LINK ? strlen(note.text) : 0) >= PATH_MAX)
        return file != NULL;
    if (note.kind == NOTED_RECORD)
        file->record = (struct bytes){(const uint8_t *)note.text, size};
    file->stored = note.kind == NOTED_LINK
                       ? (struct stored_file){S_IFLNK, .target = note.text}
                       : (struct stored_file){S_IFREG, .size = size, .store = &store};
    struct tree_entry entry = {note.name, note.text,
                               note.kind == NOTED_HARD_LINK ? NULL : &file->stored};
    fatinspect_error *cause = NULL;
    return fatinspect_file_tree_apply(&it->tree, &entry, &cause) ||
           (is_content_error(cause) ? !PASS_ON(NULL, cause) : PASS_ON(it->error, cause));
}

static bool put_notes(struct archive_tree *it, enum note_kind kind)
{
    const struct unpacked *unpacked = it->archive->unpacked;
    for (size_t i = it->start.notes; i < unpacked->notes.count; i++) {
        struct member_note note = unpacked->notes.items[i];
        if (note.kind == kind && !put(it, note, strlen(note.text)))
            return false;
    }
    return true;
}

/* The name under which the archive has this file, or whatever holds it. */
static const char *member_with(const struct archive_tree *it, const fatinspect_file *file)
{
    const char *name = file->member;
    for (const fatinspect_package *outer = file->parent; outer && outer != it->archive->package;
         outer = outer->parent)
        name = outer->member;
    return name ? name : "";
}

/* An archive of a root may hold it in a folder, from which its absolute links then start. */
static bool lower_absolute_links(struct archive_tree *it)
{
    const struct unpacked *unpacked = it->archive->unpacked;
    for (size_t i = it->start.notes; i < unpacked->notes.count; i++) {
        struct member_note note = unpacked->notes.items[i];
        if (note.kind != NOTED_LINK || *note.text != '/' ||
            fatinspect_root_stored(&it->root, note.name))
            continue;
        note.text = fatinspect_arena_printf(&it->tree.arena, it->error, "/%.*s%s",
                                            (int)strcspn(note.name, "/"), note.name, note.text);
        if (!note.text || !put(it, note, 0))
            return false;
    }
    return true;
}

static bool build(struct archive_tree *it)
{
    const struct unpacked *unpacked = it->archive->unpacked;
    bool ok = put_notes(it, NOTED_LINK) && put_notes(it, NOTED_RECORD);
    for (size_t i = it->start.files; ok && i < unpacked->files.count; i++) {
        const fatinspect_file *file = unpacked->files.items[i];
        ok = put(it, (struct member_note){NOTED_BINARY, .name = member_with(it, file)},
                 file->source.size);
    }
    return ok && put_notes(it, NOTED_HARD_LINK) && lower_absolute_links(it);
}

static struct member_file *file_at(const struct archive_tree *it, const char *path)
{
    const struct stored_file *stored = fatinspect_root_stored(&it->root, path);
    return stored && S_ISREG(stored->mode) ? (struct member_file *)stored : NULL;
}

/* Without both links and patterns, no file is provisional. */
static bool mark_included(struct archive_tree *it)
{
    const struct visit *archive = it->archive;
    const fatinspect_options *options = options_of(archive);
    if (!archive->has_links || !(has_patterns(options->include) || has_patterns(options->exclude)))
        return true;
    struct listing listing = {options, archive->unpacker->inclusion, &it->root};
    bool ok = fatinspect_listing_add_root(&listing, archive->place.above, it->error);
    FOR_EACH (listed, listing.files) {
        struct member_file *file = file_at(it, path_in_root(&listing, listed->path));
        if (file && listed->is_included)
            file->is_included = *listed->is_included;
    }
    fatinspect_listing_release(&listing);
    return ok;
}

static void drop_provisional(const struct archive_tree *it)
{
    struct unpacked *unpacked = it->archive->unpacked;
    size_t kept = it->start.files;
    for (size_t i = kept; i < unpacked->files.count; i++) {
        fatinspect_file *file = unpacked->files.items[i];
        const struct member_file *member =
            file->is_provisional ? file_at(it, member_with(it, file)) : NULL;
        if (!file->is_provisional || (member && member->is_included)) {
            file->is_provisional = false;
            unpacked->files.items[kept++] = file;
        } else {
            fatinspect_file_close(file);
            unpacked->others++;
        }
    }
    unpacked->files.count = kept;
}

static bool warn(const struct archive_tree *it, const struct member_note *note, const char *why)
{
    struct unpacked *unpacked = it->archive->unpacked;
    const char *line = fatinspect_arena_printf(&unpacked->strings, it->error, "%s%s: skipped, %s",
                                               it->root.name, note->name, why);
    return line && PUSH(unpacked->warnings, line, it->error);
}

/* As when a release has the link, but lacks the library. */
static bool is_dead_link(const struct archive_tree *it, const struct member_note *note)
{
    return (note->kind == NOTED_LINK || note->kind == NOTED_HARD_LINK) && note->is_included &&
           expects_binary(fatinspect_expected_by_name(note->name)) && !file_at(it, note->name);
}

static bool warn_of_what_was_skipped(const struct archive_tree *it)
{
    const struct unpacked *unpacked = it->archive->unpacked;
    bool met_cmake = false;
    bool ok = true;
    for (size_t i = it->start.notes; ok && i < unpacked->notes.count; i++) {
        const struct member_note *note = &unpacked->notes.items[i];
        if (note->kind == NOTED_CMAKE_FILE && !met_cmake) {
            met_cmake = true;
            ok =
                warn(it, note, "like everything else in CMakeFiles, which holds CMake's own files");
        } else if (is_dead_link(it, note)) {
            ok = warn(
                it, note,
                fatinspect_words("a link to %.4000s, which is missing, excluded or not a binary",
                                 note->text)
                    .s);
        }
    }
    return ok;
}

bool fatinspect_finish_archive(const struct visit *archive, struct archive_start start,
                               fatinspect_error **error)
{
    struct unpacked *unpacked = archive->unpacked;
    struct unpacking limits = {options_of(archive)};
    struct archive_tree it = {.archive = archive, start, error};
    fatinspect_file_tree_start(&it.tree, &limits);
    it.root = (struct root){
        fatinspect_arena_printf(&it.tree.arena, error, "%s!", archive->place.path), &it.tree};
    bool has_notes = unpacked->notes.count > start.notes;
    bool ok = !has_notes ||
              (it.root.name && build(&it) && mark_included(&it) && warn_of_what_was_skipped(&it));
    drop_provisional(&it);
    ok = ok && (!has_notes ||
                fatinspect_find_packages(unpacked->files.items + start.files,
                                         unpacked->files.count - start.files, archive->package,
                                         &it.root, limits.options, error));
    unpacked->notes.count = start.notes;
    fatinspect_file_tree_release(&it.tree);
    return ok;
}
