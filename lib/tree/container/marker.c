#include "tree/container/marker.h"

enum {
    MARKER_SIZE = 1 << 14 /* how much of a file tells */
};

static const struct {
    const char *name, *words[2];
} markers[] = {
    {"oci-layout", {"", ""}},
    {"manifest.json", {"\"Config\"", "\"Layers\""}},  /* docker save */
    {"version", {"Directory Transport Version", ""}}, /* skopeo copy dir: */
};

bool fatinspect_may_mark_image(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (equal(name, markers[i].name))
            return true;
    return false;
}

bool fatinspect_marks_image(const char *name, struct bytes start)
{
    const char *text = (const char *)start.data;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (equal(name, markers[i].name))
            return strstr(text, markers[i].words[0]) && strstr(text, markers[i].words[1]);
    return false;
}

bool fatinspect_is_image_folder(const struct root *root, const char *folder)
{
    char raw[MARKER_SIZE];
    struct bytes start;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (fatinspect_root_start(root, fatinspect_path("%s/%s", folder, markers[i].name).s, raw,
                                  sizeof raw, &start) &&
            fatinspect_marks_image(markers[i].name, start))
            return true;
    return false;
}

struct search {
    struct unpacking unpacking;
    bool has_marker;
};

static bool look_at_member(const struct member *member, void *data, fatinspect_error **error)
{
    struct search *search = data;
    const char *name = base_name(member->name);
    struct bytes start;
    if (member->contents && fatinspect_may_mark_image(name)) {
        if (!fatinspect_stream_peek(member->contents, MARKER_SIZE, &start, error))
            return false;
        search->has_marker = fatinspect_marks_image(name, start);
    }
    return !search->has_marker && fatinspect_count_member(&search->unpacking, 0, error);
}

bool fatinspect_tar_holds_image(const struct source *tar, const fatinspect_options *limits,
                                bool *does, fatinspect_error **error)
{
    fatinspect_error *cause = NULL;
    struct search search = {{limits}};
    struct source_stream input = fatinspect_source_stream(tar, NULL);
    fatinspect_walk_members(&input.stream, WHOLE_TAR, NULL, look_at_member, &search, &cause);
    fatinspect_stream_release(&input.stream);
    *does = search.has_marker;
    if (cause && !is_content_error(cause) && !search.unpacking.exhausted)
        return PASS_ON(error, cause);
    fatinspect_error_free(cause); /* whoever reads the members meets it again */
    return true;
}

bool fatinspect_tar_starts_as_image(struct bytes start)
{
    enum {
        BLOCK_SIZE = 512,
        NAME_SIZE = 100,
        BLOCKS_SEEN = 16,
        DIGEST_DIGITS = 64
    };
    static const char *const parts[] = {"blobs/",        "oci-layout", "index.json",
                                        "manifest.json", "layer.tar",  "repositories"};
    struct bytes block;
    for (size_t i = 0; i < BLOCKS_SEEN && bytes_take(&start, BLOCK_SIZE, &block); i++) {
        char name[NAME_SIZE + 1] = "";
        if (!HAS_LITERAL(block, 257, "ustar"))
            continue;
        memcpy(name, block.data, NAME_SIZE);
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            if (strstr(name, parts[part]))
                return true;
        for (const char *at = name; *at; at++)
            if (strspn(at, "0123456789abcdef") >= DIGEST_DIGITS)
                return true;
    }
    return false;
}
