#include "tree/container/open.h"

#include "tree/archive/copy.h"
#include "tree/archive/gzip.h"
#include "tree/container/marker.h"

const char *fatinspect_split_image_name(const char *text, struct path *path, struct stat *status)
{
    for (const char *colon = text; (colon = strchr(colon, ':')) && colon[1]; colon++) {
        *path = fatinspect_path("%.*s", (int)(colon - text), text);
        if (stat(path->s, status) == 0)
            return colon + 1;
    }
    return NULL;
}

struct opening {
    const struct container_request *request;
    struct opened_container *opened;
    struct source expanded; /* empty unless the file was a compressed tar */
};

static bool open_image(const struct opening *opening, const struct root *parts, const char *folder,
                       fatinspect_error **error)
{
    struct container *image = fatinspect_container_new(opening->request, error);
    opening->opened->container = image;
    return image && fatinspect_container_read_image(image, parts, folder, error);
}

/* Its parts lie at the top, or in the one folder that was packed. */
static bool open_tar(const struct opening *opening, const struct source *source,
                     fatinspect_error **error)
{
    bool holds_image;
    if (!fatinspect_tar_holds_image(source, opening->request->unpacking->options, &holds_image,
                                    error))
        return false;
    if (!holds_image)
        return true;
    struct container *tar = fatinspect_container_new(opening->request, error);
    opening->opened->holder = tar;
    if (!tar || !fatinspect_container_read_tar(tar, source, error))
        return false;
    struct path folder = {""};
    for (const struct tree_node *node = &tar->tree.top;
         !fatinspect_is_image_folder(&tar->root, folder.s);) {
        if (!(node = node->children) || node->next)
            return FAIL(error, FATINSPECT_UNSUPPORTED,
                        "it holds a container image among other files; unpack it, and give the "
                        "path of the image");
        folder = fatinspect_tree_node_path(node);
    }
    return open_image(opening, &tar->root, folder.s, error);
}

static bool keep_expanded(struct stream *stream, void *data, fatinspect_error **error)
{
    struct opening *opening = data;
    const struct container_request *request = opening->request;
    enum content content;
    struct bytes start;
    struct spool spool;
    if (!fatinspect_sniff_stream(stream, &content, &start, error))
        return false;
    if (content != CONTENT_TAR || !fatinspect_tar_starts_as_image(start))
        return true;
    if (!fatinspect_spool_borrow(request->spools, &spool, error))
        return false;
    uint64_t first = spool.size;
    bool ok = fatinspect_copy_to_spool(stream, &spool, UINT64_MAX, request->threads,
                                       request->progress, error);
    opening->expanded = fatinspect_spool_source(&spool, first);
    fatinspect_spool_give_back(request->spools, spool);
    return ok;
}

static bool open_compressed(struct opening *opening, const struct source *source,
                            enum content content, fatinspect_error **error)
{
    struct source_stream input = fatinspect_source_stream(source, NULL);
    struct bytes start;
    bool ok = fatinspect_stream_peek(&input.stream, SNIFF_SIZE, &start, error) &&
              (content == CONTENT_GZIP ? fatinspect_gunzip : fatinspect_expand)(
                  &input.stream, opening->request->unpacking, keep_expanded, opening, error);
    fatinspect_stream_release(&input.stream);
    return ok && (!opening->expanded.size || open_tar(opening, &opening->expanded, error));
}

bool fatinspect_container_open(const char *path, const struct container_request *request,
                               struct opened_container *opened, fatinspect_error **error)
{
    struct opening opening = {request, opened};
    const struct source *source = &opened->file.source;
    struct stat status;
    enum content content;
    opened->folder = (struct root){path};
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return !fatinspect_is_image_folder(&opened->folder, "") ||
               open_image(&opening, &opened->folder, "", error);
    opened->is_open = true;
    if (!fatinspect_root_open(OUR_ROOT, path, &opened->file, error) ||
        !fatinspect_sniff_source(source, &content, error))
        return false;
    if (content == CONTENT_TAR)
        return open_tar(&opening, source, error);
    if (content == CONTENT_GZIP || content == CONTENT_COMPRESSED)
        return open_compressed(&opening, source, content, error);
    return !is_file_system(content) ||
           ((opened->container = fatinspect_container_new(request, error)) &&
            fatinspect_container_read_file_system(opened->container, source, content, error));
}

void fatinspect_opened_container_close(struct opened_container *opened)
{
    fatinspect_container_free(opened->container);
    fatinspect_container_free(opened->holder);
    if (opened->is_open)
        fatinspect_opened_file_close(&opened->file);
}
