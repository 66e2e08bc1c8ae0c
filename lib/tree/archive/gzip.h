/* Expanding gzip. zlib does it, because libarchive does not verify its checksum. */
#pragma once

#include "core/io/stream.h"

bool fatinspect_gunzip(struct stream *packed, struct unpacking *unpacking, stream_fn receive,
                       void *data, fatinspect_error **error);
