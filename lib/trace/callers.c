/*
 * The driver gets the same look-up whether the runtime is about to launch a kernel or only asks
 * about it. The callers that were recorded with a failure tell the two apart.
 */
#include "host/elf.h"
#include "host/elf_symbols.h"
#include "trace/judge.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A file that cannot be read only costs a name. */
static bool read_name(struct judging *judging, const char *path, uint64_t offset,
                      struct label *name)
{
    fatinspect_error *cause = NULL;
    struct source source;
    struct layout layout = {0};
    struct host_reader host = {&source, &judging->options, &judging->arena, &layout};
    int fd = fatinspect_open_for_reading(path, &cause);
    if (fd >= 0 && fatinspect_source_of_fd(&source, fd, &cause) &&
        fatinspect_elf_read(&host, &cause))
        fatinspect_elf_function_at(&source, &layout, offset, name, &cause);
    fatinspect_layout_release(&layout);
    if (fd >= 0)
        close(fd);
    if (fatinspect_error_code(cause) == FATINSPECT_NO_MEMORY)
        return PASS_ON(judging->error, cause);
    fatinspect_error_free(cause);
    return true;
}

static const char *function_at(struct judging *judging, struct logged_frame frame)
{
    const struct logged *file = fatinspect_log_find(judging->log, frame.file, LOGGED_FILE);
    if (!file || insight_of(judging, file)->is_gone)
        return "";
    struct label key;
    struct label name = {""};
    snprintf(key.s, sizeof key.s, "%" PRIu64 " %" PRIu64, frame.file, frame.offset);
    void **slot = fatinspect_map_slot(&judging->caller_names, key.s, judging->error);
    /* A return address lies just past its call. */
    if (slot && !*slot && read_name(judging, text_of(file), frame.offset - 1, &name))
        *slot = fatinspect_arena_copy(&judging->arena, name.s, judging->error);
    return slot ? *slot : NULL;
}

/* Such as "cudaLaunchKernel" or "__cudaGetKernel", but not the runtime's inner "cudart::...". */
static bool is_runtime_function(const char *name)
{
    name += strspn(name, "_");
    return starts_with(name, "cuda") && name[4] >= 'A' && name[4] <= 'Z';
}

const char *fatinspect_runtime_caller(struct judging *judging, const struct logged *failure)
{
    struct bytes rest = failure->text;
    struct bytes frame;
    for (size_t i = 0; i < MOST_FRAMES && bytes_take(&rest, sizeof(struct logged_frame), &frame);
         i++) {
        const char *name =
            function_at(judging, (struct logged_frame){u64_at(frame, 0), u64_at(frame, 8)});
        if (!name || is_runtime_function(name))
            return name;
    }
    return "";
}
