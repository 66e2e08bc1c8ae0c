/* Opens a stored trace, which is either a log or JSON. */
#include "core/base/options.h"
#include "core/io/spool.h"
#include "core/io/text_file.h"
#include "trace/log_reader.h"
#include "trace/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGEST_RECORD = 256 << 20
};

bool fatinspect_trace_read(const struct source *source, const fatinspect_options *options,
                           fatinspect_trace *trace, fatinspect_error **error)
{
    uint8_t start[sizeof LOG_MAGIC];
    struct bytes view;
    if (!fatinspect_source_peek(source, 0, source->size, start, sizeof start, &view, error))
        return false;
    if (fatinspect_is_log(view))
        return fatinspect_trace_read_log(source, options, trace, error);
    if (source->size > LARGEST_RECORD)
        return FAIL(error, FATINSPECT_OVER_LIMIT,
                    "it is over 256 MiB, which is too large for a trace record");
    struct buffer stored = {0};
    char *text = fatinspect_source_load(source, 0, source->size, &stored, &view, error)
                     ? fatinspect_text_of(view, error)
                     : NULL;
    free(stored.data);
    bool ok = text && fatinspect_trace_read_json((struct bytes){(uint8_t *)text, strlen(text)},
                                                 trace, error);
    free(text);
    return ok;
}

fatinspect_trace *fatinspect_trace_open(const char *path, const fatinspect_options *options,
                                        fatinspect_error **error)
{
    fatinspect_options resolved;
    if (!given(path, error) || !fatinspect_options_resolve(&resolved, options, error))
        return NULL;
    fatinspect_error *cause = NULL;
    struct source source;
    int own_fd = -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        (void)FAIL_ERRNO(&cause, FATINSPECT_UNREADABLE, "cannot open");
    fatinspect_trace *trace = fd >= 0 ? fatinspect_trace_new(&cause) : NULL;
    bool ok = trace && fatinspect_spool_or_duplicate(fd, &resolved, &own_fd, &source, &cause) &&
              fatinspect_trace_read(&source, &resolved, trace, &cause);
    if (own_fd >= 0)
        close(own_fd);
    if (fd >= 0)
        close(fd);
    if (ok)
        return trace;
    fatinspect_trace_free(trace);
    fatinspect_error_pass(error, fatinspect_error_wrap(cause, NO_OFFSET, "%s", path));
    return NULL;
}
