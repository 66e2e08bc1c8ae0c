#include "tree/archive/zip_member.h"

#include "tree/archive/libarchive.h"

#include <stdlib.h>

struct member_stream {
    struct stream stream;
    const struct zip_entry *entry;
    struct source_stream stored;
    struct inflater *inflater;
    struct bytes input; /* not yet inflated */
    uint64_t size;      /* so far */
    uint32_t crc;
};

static bool copy_some(struct member_stream *self, uint8_t *chunk, size_t *size,
                      fatinspect_error **error)
{
    if (!self->stored.stream.read(&self->stored.stream, chunk, size, error))
        return false;
    self->crc = fatinspect_crc32(self->crc, chunk, *size);
    return true;
}

static bool inflate_some(struct member_stream *self, uint8_t *chunk, size_t *size,
                         fatinspect_error **error)
{
    for (*size = 0; !*size && !self->inflater->ended;) {
        if (!self->input.size && !fatinspect_stream_next(&self->stored.stream, &self->input, error))
            return false;
        size_t before = self->input.size;
        *size = CHUNK_SIZE;
        if (!fatinspect_inflate(self->inflater, &self->input, chunk, size, error))
            return false;
        if (!*size && self->input.size == before && !self->inflater->ended)
            return DAMAGED(error, NO_OFFSET, "its compressed data is cut short");
    }
    self->crc = self->inflater->crc;
    return true;
}

static bool read_member(struct stream *stream, uint8_t *chunk, size_t *size,
                        fatinspect_error **error)
{
    struct member_stream *self = (struct member_stream *)stream;
    if (!(self->inflater ? inflate_some : copy_some)(self, chunk, size, error))
        return false;
    self->size += *size;
    if (self->size > self->entry->size || (!*size && self->size < self->entry->size))
        return DAMAGED(error, NO_OFFSET, "its size is not the one in the package's directory");
    return *size || self->crc == self->entry->crc ||
           DAMAGED(error, NO_OFFSET, "it is corrupt: its checksum (CRC) is wrong");
}

/* Methods that wheels do not use, such as bzip2. libarchive starts from the local header. */
static bool read_by_libarchive(struct zip_member member, stream_fn receive, void *data,
                               fatinspect_error **error)
{
    struct source rest =
        source_part(member.zip, member.entry->offset, member.zip->size - member.entry->offset);
    struct source_stream input = fatinspect_source_stream(&rest, NULL);
    bool ok = fatinspect_unzip_first(&input.stream, member.unpacking, receive, data, error);
    fatinspect_stream_release(&input.stream);
    return ok;
}

bool fatinspect_zip_member_read(struct zip_member member, struct zip_reader *reader,
                                stream_fn receive, void *data, fatinspect_error **error)
{
    const struct zip_entry *entry = member.entry;
    struct source stored;
    if (entry->is_encrypted)
        return FAIL(error, FATINSPECT_UNSUPPORTED, "cannot unpack it: it is encrypted");
    if (!fatinspect_zip_entry_data(member.zip, entry, &stored, error))
        return false;
    if (entry->method != ZIP_STORED && entry->method != ZIP_DEFLATED)
        return read_by_libarchive(member, receive, data, error);
    bool is_deflated = entry->method == ZIP_DEFLATED && entry->stored_size;
    if (is_deflated && !fatinspect_inflate_start(&reader->inflater, RAW_DEFLATE, error))
        return false;

    struct member_stream self = {{read_member, member.unpacking, reader->expanded},
                                 entry,
                                 fatinspect_source_stream(&stored, member.progress),
                                 is_deflated ? &reader->inflater : NULL};
    self.stored.stream.chunk = reader->stored;
    bool ok = receive(&self.stream, data, error);
    reader->expanded = self.stream.chunk;
    reader->stored = self.stored.stream.chunk;
    return ok;
}

void fatinspect_zip_reader_release(void *reader)
{
    struct zip_reader *self = reader;
    fatinspect_inflater_release(&self->inflater);
    free(self->stored.data);
    free(self->expanded.data);
}
