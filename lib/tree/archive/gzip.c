#include "tree/archive/gzip.h"

#include "tree/archive/inflate.h"

struct gzip_stream {
    struct stream stream;
    struct stream *packed;
    struct bytes input;
    struct inflater inflater;
};

/* A gzip file may be several in a row, and may end in zeros. */
static bool start_next_part(struct gzip_stream *self, fatinspect_error **error)
{
    for (; self->input.size && !*self->input.data; self->input.size--)
        self->input.data++;
    return !self->input.size || fatinspect_inflate_start(&self->inflater, GZIP_PART, error);
}

static bool read_gzip(struct stream *stream, uint8_t *chunk, size_t *size, fatinspect_error **error)
{
    struct gzip_stream *self = (struct gzip_stream *)stream;
    for (*size = 0; !*size;) {
        if (!self->input.size && !fatinspect_stream_next(self->packed, &self->input, error))
            return false;
        bool is_last = !self->input.size;
        if (self->inflater.ended && is_last)
            return true;
        if (self->inflater.ended) {
            if (!start_next_part(self, error))
                return false;
            continue;
        }
        *size = CHUNK_SIZE;
        if (!fatinspect_inflate(&self->inflater, &self->input, chunk, size, error))
            return false;
        if (is_last && !*size && !self->inflater.ended)
            return DAMAGED(error, NO_OFFSET, "its gzip data is cut short");
    }
    return true;
}

bool fatinspect_gunzip(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error)
{
    struct gzip_stream self = {{.read = read_gzip, .unpacking = unpacking}, .packed = packed};
    bool ok = fatinspect_inflate_start(&self.inflater, GZIP_PART, error) &&
              receive(&self.stream, data, error);
    fatinspect_inflater_release(&self.inflater);
    fatinspect_stream_release(&self.stream);
    return ok;
}
