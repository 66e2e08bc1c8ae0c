#include "tree/archive/libarchive.h"

#include "core/base/optional_library.h"
#include "core/base/text.h"
#include "core/index/sniff.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>

/* clang-format off */
#define ARCHIVE_FUNCTIONS(X)                                                                       \
    X(read_new) X(read_free) X(read_open1) X(read_next_header) X(read_data)                        \
    X(read_set_callback_data) X(read_set_read_callback) X(read_support_format_zip_streamable)      \
    X(read_support_format_tar) X(read_support_format_raw) X(read_support_format_empty)             \
    X(read_support_filter_bzip2) X(read_support_filter_xz) X(read_support_filter_zstd)             \
    X(read_header_position) X(filter_bytes) X(filter_count) X(error_string) X(entry_pathname)      \
    X(entry_filetype) X(entry_hardlink) X(entry_symlink) X(entry_size) X(read_set_options)         \
    X(read_support_filter_lzma) X(read_support_filter_lzip) X(read_support_filter_compress)        \
    X(read_support_filter_lz4) X(read_support_filter_rpm) X(read_support_format_cpio)              \
    X(read_set_skip_callback) X(entry_mode) X(entry_nlink) X(entry_sparse_count)
/* clang-format on */

#define DECLARE(name) POINTER_TO(archive_##name, name)
static struct {
    ARCHIVE_FUNCTIONS(DECLARE)
    POINTER_TO(archive_errno, error_number) /* "errno" is a macro, so the list cannot name it */
} lib;

/* With all that it links, libarchive takes longer to load than a large library takes to list. */
#define FIND(name) OPTIONAL_SYMBOL(lib, name, archive_##name, LINK_LIBARCHIVE)
static struct optional_library libarchive = OPTIONAL_LIBRARY(
    LINK_LIBARCHIVE ? NULL : "libarchive.so.13", /* build-wheel looks for this name */
    ARCHIVE_FUNCTIONS(FIND) OPTIONAL_SYMBOL(lib, error_number, archive_errno, LINK_LIBARCHIVE));

/* libarchive drops a name that it cannot convert to the thread's locale. */
static locale_t utf8;

static void make_locale(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

struct reader {
    struct stream output; /* the member in hand */
    struct archive *archive;
    struct stream *input;
    fatinspect_error *input_error;
    locale_t locale_before;
    bool is_open;
};

static la_ssize_t read_input(struct archive *archive, void *data, const void **block)
{
    (void)archive;
    struct reader *reader = data;
    struct bytes chunk;
    if (!fatinspect_stream_next(reader->input, &chunk, &reader->input_error))
        return ARCHIVE_FATAL;
    *block = chunk.data;
    return (la_ssize_t)chunk.size;
}

static la_int64_t skip_input(struct archive *archive, void *data, la_int64_t size)
{
    (void)archive;
    struct stream *input = ((struct reader *)data)->input;
    return input->skip && !input->unread.size ? (la_int64_t)input->skip(input, (uint64_t)size) : 0;
}

/* `result` is what the failed call returned. */
static bool failed(struct reader *reader, la_ssize_t result, fatinspect_error **error)
{
    enum {
        BAD_FORMAT = EILSEQ /* libarchive's ARCHIVE_ERRNO_FILE_FORMAT, which it does not export */
    };
    /* libarchive loses this cause when it tries the next format, and for zstd. */
    bool lacked_memory = errno == ENOMEM;
    if (reader->input_error)
        return PASS_ON(error, fatinspect_error_copy(reader->input_error));
    int number = lib.error_number(reader->archive);
    const char *text = lib.error_string(reader->archive);
    text = text ? text : "it ends too soon";
    int length = (int)strcspn(text, "\n");
    if (number == ENOMEM || lacked_memory)
        return FAIL(error, FATINSPECT_OVER_LIMIT, "out of memory while unpacking it");
    if (number == BAD_FORMAT && !reader->is_open)
        return DAMAGED(error, NO_OFFSET, "the package is cut short or corrupt");
    /* Only this member is lost, as to a compression method that libarchive lacks. */
    if (number == BAD_FORMAT && result == ARCHIVE_FAILED)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "cannot unpack it: %.*s", length, text);
    /* All of zstd's errors have one number, so here its words must do. */
    if (strstr(text, "too much memory"))
        return FAIL(error, FATINSPECT_UNSUPPORTED,
                    "its zstd window is over 128 MiB; expand it with `zstd -d --long=31`");
    return DAMAGED(error, NO_OFFSET, "cut short or corrupt: %.*s", length, text);
}

static bool open_archive(struct reader *reader, fatinspect_error **error)
{
    errno = 0;
    int result = lib.read_open1(reader->archive);
    reader->is_open = result == ARCHIVE_OK;
    return reader->is_open || failed(reader, result, error);
}

static bool read_member(struct stream *stream, uint8_t *chunk, size_t *size,
                        fatinspect_error **error)
{
    struct reader *reader = (struct reader *)stream;
    errno = 0;
    la_ssize_t got = lib.read_data(reader->archive, chunk, CHUNK_SIZE);
    *size = got > 0 ? (size_t)got : 0;
    /* A bad checksum is only a warning to libarchive, so any negative result fails. */
    return got >= 0 || failed(reader, got, error);
}

/* Call end() whatever this returns. */
static bool begin(struct reader *reader, struct stream *input, struct unpacking *unpacking,
                  fatinspect_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locale);
    *reader = (struct reader){{.read = read_member, .unpacking = unpacking}, .input = input};
    if (fatinspect_load_library(&libarchive))
        return FAIL(error, FATINSPECT_UNSUPPORTED, "reading packages needs libarchive (%s)",
                    libarchive.problem);
    reader->locale_before = uselocale(utf8);
    reader->archive = allocated(lib.read_new(), error);
    if (!reader->archive)
        return false;
    lib.read_set_read_callback(reader->archive, read_input);
    lib.read_set_skip_callback(reader->archive, skip_input);
    lib.read_set_callback_data(reader->archive, reader);
    return true;
}

static void end(struct reader *reader)
{
    if (reader->archive)
        lib.read_free(reader->archive);
    if (reader->locale_before)
        uselocale(reader->locale_before);
    fatinspect_error_free(reader->input_error);
    fatinspect_stream_release(&reader->output);
}

static struct member member_of(struct reader *reader, struct archive_entry *entry,
                               enum member_format format)
{
    const char *name = lib.entry_pathname(entry);
    struct member member = {name ? name : "(a name that cannot be decoded)",
                            (uint64_t)lib.entry_size(entry),
                            &reader->output,
                            .is_hard_link = lib.entry_hardlink(entry),
                            .mode = lib.entry_mode(entry),
                            .offset = lib.entry_sparse_count(entry)
                                          ? NO_OFFSET
                                          : (uint64_t)lib.filter_bytes(reader->archive, 0)};
    /* In a cpio, the last name of a file has its bytes. */
    bool is_early_name = format == CPIO && !member.size && lib.entry_nlink(entry) > 1;
    if (member.is_hard_link && member.size) { /* as pax allows too */
        member.is_hard_link = false;
        member.first_name = lib.entry_hardlink(entry);
    } else if (member.is_hard_link || is_early_name || lib.entry_filetype(entry) != AE_IFREG) {
        member.contents = NULL;
    }
    member.link_target = member.is_hard_link ? lib.entry_hardlink(entry) : lib.entry_symlink(entry);
    return member;
}

/* libarchive says nothing if it has passed over a broken header to get there. */
static bool ends_at_trailer(struct reader *reader, fatinspect_error **error)
{
    enum {
        TRAILER_SIZE = 124
    };
    return lib.filter_bytes(reader->archive, 0) - lib.read_header_position(reader->archive) <=
               TRAILER_SIZE ||
           DAMAGED(error, NO_OFFSET, "the header of its last member is corrupt");
}

static bool walk(struct reader *reader, enum member_format format, member_fn receive, void *data,
                 fatinspect_error **error)
{
    if (!open_archive(reader, error))
        return false;
    for (;;) {
        struct archive_entry *entry;
        errno = 0;
        int result = lib.read_next_header(reader->archive, &entry);
        if (result == ARCHIVE_EOF)
            return format != CPIO || ends_at_trailer(reader, error);
        /* libarchive only warns where it has passed over a broken header of a cpio. */
        if (result != ARCHIVE_OK &&
            (result != ARCHIVE_WARN ||
             (format == CPIO && lib.error_number(reader->archive) != EILSEQ)))
            return failed(reader, result, error);
        struct member member = member_of(reader, entry, format);
        reader->output.unread.size = 0;
        reader->output.ended = reader->output.has_failed = false;
        if (!receive(&member, data, error))
            return false;
    }
}

bool fatinspect_unzip_first(struct stream *zip, struct unpacking *unpacking, stream_fn receive,
                            void *data, fatinspect_error **error)
{
    struct reader reader;
    bool ok = begin(&reader, zip, unpacking, error);
    if (ok) {
        lib.read_support_format_zip_streamable(reader.archive);
        ok = open_archive(&reader, error);
    }
    if (ok) {
        struct archive_entry *entry;
        int result = lib.read_next_header(reader.archive, &entry);
        ok = result == ARCHIVE_OK || result == ARCHIVE_WARN ? receive(&reader.output, data, error)
                                                            : failed(&reader, result, error);
    }
    end(&reader);
    return ok;
}

bool fatinspect_walk_members(struct stream *archive, enum member_format format,
                             struct unpacking *unpacking, member_fn receive, void *data,
                             fatinspect_error **error)
{
    struct reader reader;
    bool ok = begin(&reader, archive, unpacking, error);
    if (ok) {
        (format == CPIO ? lib.read_support_format_cpio
                        : lib.read_support_format_tar)(reader.archive);
        if (format == WHOLE_TAR) /* or else a header that was zeroed would pass for the end */
            lib.read_set_options(reader.archive, "tar:read_concatenated_archives");
        ok = walk(&reader, format, receive, data, error);
    }
    if (ok && format == WHOLE_TAR &&
        lib.filter_bytes(reader.archive, 0) == lib.read_header_position(reader.archive))
        ok = DAMAGED(error, NO_OFFSET, "the tar file is cut short: its end marker is missing");
    end(&reader);
    return ok && fatinspect_stream_finish(archive, error);
}

/* A filter that libarchive lacks registers with a warning, and would run an external program. */
static bool add_filters(struct reader *reader, fatinspect_error **error)
{
    struct archive *archive = reader->archive;
    struct bytes start = reader->input->unread;
    bool is_lz4 = HAS_LITERAL(start, 1, "\x22\x4d\x18") || HAS_LITERAL(start, 1, "\x21\x4c\x18");
    if (HAS_LITERAL(start, 0, RPM_MAGIC))
        return lib.read_support_filter_rpm(archive) == ARCHIVE_OK || allocated(NULL, error);
    if (is_lz4)
        return lib.read_support_filter_lz4(archive) == ARCHIVE_OK ||
               FAIL(error, FATINSPECT_UNSUPPORTED, "this libarchive lacks LZ4");
    return (lib.read_support_filter_bzip2(archive) == ARCHIVE_OK &&
            lib.read_support_filter_xz(archive) == ARCHIVE_OK &&
            lib.read_support_filter_lzma(archive) == ARCHIVE_OK &&
            lib.read_support_filter_lzip(archive) == ARCHIVE_OK &&
            lib.read_support_filter_compress(archive) == ARCHIVE_OK &&
            lib.read_support_filter_zstd(archive) == ARCHIVE_OK) ||
           FAIL(error, FATINSPECT_UNSUPPORTED, "this libarchive lacks bzip2, xz or zstd");
}

bool fatinspect_expand(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error)
{
    struct reader reader;
    bool ok = begin(&reader, packed, unpacking, error) && add_filters(&reader, error);
    if (ok) {
        lib.read_support_format_raw(reader.archive);
        lib.read_support_format_empty(reader.archive);
        ok = open_archive(&reader, error);
    }
    if (ok) {
        struct archive_entry *entry;
        int result = lib.read_next_header(reader.archive, &entry);
        reader.output.ended = result == ARCHIVE_EOF;
        bool expands = result >= ARCHIVE_OK && lib.filter_count(reader.archive) > 1;
        ok = expands ? receive(&reader.output, data, error) : failed(&reader, result, error);
    }
    end(&reader);
    return ok;
}
