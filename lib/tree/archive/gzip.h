/* Decompresses gzip. libarchive is not used for this, because it does not verify the checksum. */
#pragma once

#include "core/io/stream.h"

bool fatinspect_gunzip(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error);
