#include "tree/container/manifest.h"

#include "tree/archive/hash.h"
#include "tree/jansson.h"

#include <stdlib.h>

enum {
    LARGEST_DOCUMENT = 4 << 20, /* as registries allow */
    MOST_JSON = 64 << 20,       /* in all documents of one layout */
    DOCUMENT_COST = 16 << 10,   /* the least that one counts for */
    MOST_LAYERS = 500,          /* runtimes take about 128 */
    SHORT_ID = sizeof "sha256:" - 1 + 12
};

struct reading {
    const struct jansson *json;
    const struct container_request *request;
    struct arena *arena; /* of the container */
    const struct root *parts;
    const char *folder;
    bool has_flat_blobs; /* as skopeo's dir: has */
    uint64_t spent;
    struct image_plans *plans;
    struct text other_names;
    fatinspect_error **error;
};

struct document {
    json_t *json;
    struct digest_text digest;
};

static bool bad(const struct reading *reading, const char *what)
{
    return DAMAGED(reading->error, NO_OFFSET, "%s", what);
}

static const char *text_at(const struct reading *reading, const json_t *object, const char *key)
{
    return json_text_at(reading->json, object, key);
}

static const char *part_path(struct reading *reading, const char *name)
{
    return fatinspect_arena_printf(reading->arena, reading->error, "%s/%s", reading->folder, name);
}

/* The path of the blob that a descriptor names. */
static const char *blob_path(struct reading *reading, const json_t *descriptor)
{
    const char *digest = text_at(reading, descriptor, "digest");
    if (!fatinspect_is_digest(digest)) {
        bad(reading, "a descriptor has no SHA-256 or SHA-512 digest");
        return NULL;
    }
    const char *digits = strchr(digest, ':') + 1;
    return part_path(reading, reading->has_flat_blobs
                                  ? digits
                                  : fatinspect_path("blobs/%.6s/%s", digest, digits).s);
}

static bool parse(struct bytes text, const char *digest, struct document *document,
                  fatinspect_error **error)
{
    struct hash hash = fatinspect_hash_start_like(digest ? digest : "");
    fatinspect_hash_add(&hash, text);
    document->digest = fatinspect_hash_text(&hash);
    if (digest && !equal(digest, document->digest.s))
        return DAMAGED(error, NO_OFFSET, "its contents do not match its digest");
    document->json = fatinspect_json_parse(&text, 0, error);
    return document->json != NULL;
}

static bool may_spend(struct reading *reading, uint64_t size, fatinspect_error **error)
{
    reading->spent += MAX(size, (uint64_t)DOCUMENT_COST);
    return (size <= LARGEST_DOCUMENT && reading->spent <= MOST_JSON) ||
           FAIL(error, FATINSPECT_OVER_LIMIT,
                "an image may have 4 MiB of JSON in one file, and 64 MiB in all");
}

/* Verifies `digest` unless it is NULL. On success, release the document. */
static bool load(struct reading *reading, const char *path, const char *digest,
                 struct document *document)
{
    if (!path)
        return false;
    fatinspect_error *cause = NULL;
    struct opened_file file;
    struct buffer buffer = {0};
    struct bytes text;
    bool ok = open_part(reading->parts, path, &file, &cause) &&
              may_spend(reading, file.source.size, &cause) &&
              fatinspect_source_load(&file.source, 0, file.source.size, &buffer, &text, &cause) &&
              parse(text, digest, document, &cause);
    fatinspect_opened_file_close(&file);
    free(buffer.data);
    return ok || PASS_ON(reading->error, fatinspect_error_wrap(cause, NO_OFFSET, "%.300s",
                                                               path + strlen(reading->folder) + 1));
}

static bool load_blob(struct reading *reading, const json_t *descriptor, struct document *document)
{
    return load(reading, blob_path(reading, descriptor), text_at(reading, descriptor, "digest"),
                document);
}

static void release(const struct reading *reading, struct document *document)
{
    reading->json->delete (document->json);
}

/* ---- The configuration of an image: its platform, variables, layers and history ---- */

/* Accepts NULL, and sets `*copy` to it. */
static bool copy_text(struct reading *reading, const char *text, const char **copy)
{
    *copy = text && *text ? fatinspect_arena_copy(reading->arena, text, reading->error) : NULL;
    return *copy || !text || !*text;
}

/* Adds the strings of an array that are not empty to `list`, until that has `most`. */
static bool copy_texts(struct reading *reading, const json_t *array, const char **list,
                       size_t *count, size_t most)
{
    const json_t *item;
    for (size_t i = 0; *count < most && (item = reading->json->array_get(array, i)); i++) {
        if (!copy_text(reading, reading->json->string_value(item), &list[*count]))
            return false;
        *count += list[*count] != NULL;
    }
    return true;
}

static bool read_command(struct reading *reading, const json_t *run,
                         struct image_settings *settings)
{
    enum {
        MOST_WORDS = 256
    };
    const struct jansson *json = reading->json;
    const json_t *start = json->object_get(run, "Entrypoint");
    const json_t *rest = json->object_get(run, "Cmd");
    size_t most = MIN(json->array_size(start) + json->array_size(rest), (size_t)MOST_WORDS);
    size_t count = 0;
    settings->command =
        fatinspect_arena_alloc(reading->arena, most + 1, sizeof(char *), reading->error);
    return settings->command && copy_texts(reading, start, settings->command, &count, most) &&
           copy_texts(reading, rest, settings->command, &count, most);
}

static bool read_settings(struct reading *reading, const json_t *config,
                          struct image_settings *settings)
{
    const struct jansson *json = reading->json;
    const char *system = text_at(reading, config, "os");
    const char *processor = text_at(reading, config, "architecture");
    const char *variant = text_at(reading, config, "variant");
    const json_t *run = json->object_get(config, "config");
    const json_t *variables = json->object_get(run, "Env");
    settings->platform = fatinspect_arena_printf(
        reading->arena, reading->error, "%.30s/%.30s%s%.30s", system ? system : "linux",
        processor ? processor : "unknown", variant && *variant ? "/" : "", variant ? variant : "");
    size_t most = json->array_size(variables);
    settings->variables =
        fatinspect_arena_alloc(reading->arena, most + 1, sizeof(char *), reading->error);
    return settings->platform && settings->variables &&
           copy_text(reading, text_at(reading, run, "WorkingDir"), &settings->folder) &&
           copy_text(reading, text_at(reading, run, "User"), &settings->user) &&
           read_command(reading, run, settings) &&
           copy_texts(reading, variables, settings->variables, &settings->variable_count, most);
}

/*
 * The instruction as a Dockerfile has it. The history puts the values of build arguments before
 * the shell, and those may be secrets.
 */
static const char *instruction_of(struct reading *reading, const char *history)
{
    enum {
        LONGEST = 300
    };
    const char *shell = strstr(history, "sh -c ");
    const char *pipefail = strstr(history, "pipefail -c ");
    shell = pipefail && (!shell || pipefail < shell) ? pipefail : shell;
    bool has_arguments = *history == '|' || starts_with(history, "RUN |");
    bool runs = shell && (has_arguments || *history == '/' || starts_with(history, "RUN /"));
    const char *text = runs            ? strstr(shell, "-c ") + strlen("-c ")
                       : has_arguments ? "RUN"
                                       : history;
    bool is_no_command = starts_with(text, "#(nop)");
    text += is_no_command ? strlen("#(nop)") : 0;
    text += strspn(text, " ");
    size_t length = strlen(text) - (ends_with(text, " # buildkit") ? strlen(" # buildkit") : 0);
    return fatinspect_arena_printf(
        reading->arena, reading->error, "%s%.*s%s", runs && !is_no_command ? "RUN " : "",
        (int)MIN(length, (size_t)LONGEST), text, length > LONGEST ? "..." : "");
}

/* A history that does not have one step for each layer cannot say which made which. */
static bool read_history(struct reading *reading, const json_t *history, struct image_plan *plan)
{
    const char *commands[MOST_LAYERS];
    size_t count = 0;
    const json_t *step;
    for (size_t i = 0; (step = reading->json->array_get(history, i)); i++) {
        const json_t *is_empty = reading->json->object_get(step, "empty_layer");
        if (json_is_true(is_empty))
            continue;
        if (count == plan->layer_count)
            return true;
        commands[count++] = text_at(reading, step, "created_by");
    }
    for (size_t i = 0; count == plan->layer_count && i < count; i++)
        if (commands[i] && *commands[i] &&
            !(plan->layers[i].command = instruction_of(reading, commands[i])))
            return false;
    return true;
}

/* Fills in the settings, except the name, and makes as many layers as `plan` counts. */
static bool read_config(struct reading *reading, const json_t *config, struct image_plan *plan)
{
    const struct jansson *json = reading->json;
    fatinspect_error **error = reading->error;
    const json_t *diff_ids = json->object_get(json->object_get(config, "rootfs"), "diff_ids");
    if (plan->layer_count > MOST_LAYERS)
        return FAIL(error, FATINSPECT_OVER_LIMIT, "it has more than %d layers", MOST_LAYERS);
    if (json->array_size(diff_ids) != plan->layer_count)
        return DAMAGED(error, NO_OFFSET, "its manifest has %s, but its configuration has %zu",
                       fatinspect_count_text(plan->layer_count, "layer").s,
                       json->array_size(diff_ids));
    plan->layers =
        fatinspect_arena_alloc(reading->arena, plan->layer_count + 1, sizeof *plan->layers, error);
    for (size_t i = 0; plan->layers && i < plan->layer_count; i++) {
        const char *diff_id = json->string_value(json->array_get(diff_ids, i));
        if (!fatinspect_is_digest(diff_id))
            return DAMAGED(error, NO_OFFSET, "its configuration has no digest for layer %zu",
                           i + 1);
        if (!copy_text(reading, diff_id, &plan->layers[i].diff_id))
            return false;
    }
    return plan->layers && read_settings(reading, config, &plan->settings) &&
           read_history(reading, json->object_get(config, "history"), plan);
}

/* ---- Indexes and manifests ---- */

/* People leave out the registry, the tag "latest", all but the tag, or the end of a digest. */
static bool is_called(const char *name, const char *asked)
{
    if (!name || fatinspect_is_digest(name))
        return name && strlen(asked) >= 12 &&
               (starts_with(name, asked) || starts_with(strchr(name, ':') + 1, asked));
    struct path whole = fatinspect_path("/%s", name);
    return strlen(asked) < PATH_MAX / 2 &&
           (ends_with(whole.s, fatinspect_path("/%s", asked).s) ||
            ends_with(whole.s, fatinspect_path("/%s:latest", asked).s) ||
            ends_with(name, fatinspect_path(":%s", asked).s));
}

/* `names` has the best first, and NULL for those that are not given. The last is a digest. */
static bool is_asked_for(struct reading *reading, const char *const *names, size_t count,
                         struct path *shown)
{
    const char *asked = reading->request->image;
    bool is = !asked;
    *shown = fatinspect_path("%.*s", SHORT_ID, names[count - 1] ? names[count - 1] : "?");
    for (size_t i = count; i--;) {
        is = is || is_called(names[i], asked);
        if (names[i] && i < count - 1)
            *shown = fatinspect_path("%.200s", names[i]);
    }
    if (!is)
        fatinspect_text_join(&reading->other_names, ", ", "%s", shown->s);
    return is;
}

/* `layers` is the array that the caller goes on to fill the plan from. */
static struct image_plan *add_plan(struct reading *reading, const char *name,
                                   const struct document *config, const json_t *layers)
{
    struct image_plan plan = {
        fatinspect_arena_copy(reading->arena, config->digest.s, reading->error),
        {fatinspect_arena_copy(reading->arena, name, reading->error)},
        .layer_count = reading->json->array_size(layers)};
    bool ok = plan.id && plan.settings.name && read_config(reading, config->json, &plan) &&
              PUSH(reading->plans->all, plan, reading->error);
    return ok ? &reading->plans->all.items[reading->plans->all.count - 1] : NULL;
}

static bool read_oci_layer(struct reading *reading, const json_t *descriptor,
                           struct image_plan *plan, struct layer_plan *layer)
{
    const char *type = text_at(reading, descriptor, "mediaType");
    const json_t *size = reading->json->object_get(descriptor, "size");
    if (type && strstr(type, "+encrypted"))
        plan->refusal = "its layers are encrypted; decrypt it with skopeo";
    layer->size = size ? (uint64_t)reading->json->integer_value(size) : NO_OFFSET;
    return (layer->path = blob_path(reading, descriptor)) &&
           copy_text(reading, text_at(reading, descriptor, "digest"), &layer->digest);
}

/* Signatures, attestations and charts are stored as images are. */
static bool is_artifact(const struct reading *reading, const json_t *manifest)
{
    const struct jansson *json = reading->json;
    const char *config = text_at(reading, json->object_get(manifest, "config"), "mediaType");
    const char *layer =
        text_at(reading, json->array_get(json->object_get(manifest, "layers"), 0), "mediaType");
    return (config && !strstr(config, "image")) || (layer && ends_with(layer, "json"));
}

static bool read_manifest(struct reading *reading, const json_t *manifest, const char *name)
{
    const json_t *layers = reading->json->object_get(manifest, "layers");
    struct document config;
    if (is_artifact(reading, manifest))
        return true;
    if (reading->json->object_get(manifest, "fsLayers"))
        return FAIL(reading->error, FATINSPECT_UNSUPPORTED,
                    "it has an old Docker manifest (schema 1); convert it with skopeo");
    if (!load_blob(reading, reading->json->object_get(manifest, "config"), &config))
        return false;
    struct image_plan *plan = add_plan(reading, name, &config, layers);
    release(reading, &config);
    for (size_t i = 0; plan && i < plan->layer_count; i++)
        if (!read_oci_layer(reading, reading->json->array_get(layers, i), plan, &plan->layers[i]))
            return false;
    return plan != NULL;
}

static bool read_descriptor(struct reading *reading, const json_t *descriptor, const char *name,
                            unsigned depth);

/* OCI's index says to pass over an entry of any other type. */
static bool may_be_image(const struct reading *reading, const json_t *descriptor)
{
    const char *type = text_at(reading, descriptor, "mediaType");
    return !type || strstr(type, ".image.manifest.") || strstr(type, ".image.index.") ||
           strstr(type, ".distribution.manifest.");
}

/* A manifest, or an index of the platforms of one image. A copy may hold only some of those. */
static bool read_manifest_or_index(struct reading *reading, const json_t *document,
                                   const char *name, unsigned depth)
{
    const json_t *entries = reading->json->object_get(document, "manifests");
    uint64_t limit = reading->request->unpacking->options->max_depth;
    if (!entries)
        return read_manifest(reading, document, name);
    if (depth >= limit)
        return OVER_LIMIT(reading->error, "the nesting of its indexes", "max-depth", limit);
    const json_t *entry;
    for (size_t i = 0; (entry = reading->json->array_get(entries, i)); i++) {
        if (!may_be_image(reading, entry))
            continue;
        struct stat status;
        const char *path = blob_path(reading, entry);
        if (!path || !may_spend(reading, 0, reading->error))
            return false;
        if (!fatinspect_root_stat(reading->parts, path, &status))
            reading->plans->lacks_some = true;
        else if (!read_descriptor(reading, entry, name, depth + 1))
            return false;
    }
    return true;
}

static bool read_descriptor(struct reading *reading, const json_t *descriptor, const char *name,
                            unsigned depth)
{
    struct document document;
    if (!load_blob(reading, descriptor, &document))
        return false;
    bool ok = read_manifest_or_index(reading, document.json, name, depth);
    release(reading, &document);
    return ok;
}

static bool read_index_entry(struct reading *reading, const json_t *entry)
{
    const json_t *notes = reading->json->object_get(entry, "annotations");
    const char *names[] = {text_at(reading, notes, "io.containerd.image.name"),
                           text_at(reading, notes, "org.opencontainers.image.ref.name"),
                           text_at(reading, entry, "digest")};
    struct path name;
    return !may_be_image(reading, entry) || !is_asked_for(reading, names, COUNT_OF(names), &name) ||
           read_descriptor(reading, entry, name.s, 0);
}

/* docker save names the configuration by its digest, in one of several ways. */
static struct digest_text digest_in_name(const char *path)
{
    struct digest_text digest;
    struct text text = text_in(digest.s, sizeof digest.s);
    const char *name = base_name(path);
    name += starts_with(name, "sha256:") ? strlen("sha256:") : 0;
    fatinspect_text_add(&text, "sha256:%.*s", (int)MIN(strcspn(name, "."), sizeof digest.s), name);
    return fatinspect_is_digest(digest.s) ? digest : (struct digest_text){""};
}

static bool read_docker_entry(struct reading *reading, const json_t *entry)
{
    enum {
        MOST_TAGS = 64
    };
    const struct jansson *json = reading->json;
    const char *config_name = text_at(reading, entry, "Config");
    const json_t *layers = json->object_get(entry, "Layers");
    if (!config_name)
        return bad(reading, "manifest.json names no configuration");
    struct digest_text id = digest_in_name(config_name);
    const char *names[MOST_TAGS + 1] = {[MOST_TAGS] = *id.s ? id.s : config_name};
    for (size_t i = 0; i < MOST_TAGS; i++)
        names[i] = json->string_value(json->array_get(json->object_get(entry, "RepoTags"), i));
    struct path name;
    struct document config;
    if (!is_asked_for(reading, names, COUNT_OF(names), &name))
        return true;
    if (!load(reading, part_path(reading, config_name), *id.s ? id.s : NULL, &config))
        return false;
    struct image_plan *plan = add_plan(reading, name.s, &config, layers);
    release(reading, &config);
    for (size_t i = 0; plan && i < plan->layer_count; i++) {
        const char *path = json->string_value(json->array_get(layers, i));
        plan->layers[i].size = NO_OFFSET;
        if (!(path || bad(reading, "manifest.json names no file for a layer")) ||
            !(plan->layers[i].path = part_path(reading, path)))
            return false;
    }
    return plan != NULL;
}

static bool read_each(struct reading *reading, const json_t *entries,
                      bool (*read_entry)(struct reading *reading, const json_t *entry))
{
    const json_t *entry;
    for (size_t i = 0; (entry = reading->json->array_get(entries, i)); i++)
        if (!read_entry(reading, entry))
            return false;
    return true;
}

/* Sets `*has_entries` unless the index is empty, as Docker 25 leaves it for an untagged image. */
static bool read_index_file(struct reading *reading, bool *has_entries)
{
    struct document index;
    if (!load(reading, part_path(reading, "index.json"), NULL, &index))
        return false;
    const json_t *entries = reading->json->object_get(index.json, "manifests");
    *has_entries = reading->json->array_size(entries);
    bool ok = read_each(reading, entries, read_index_entry);
    release(reading, &index);
    return ok;
}

static bool read_manifest_file(struct reading *reading)
{
    struct document manifest;
    struct path name;
    if (!load(reading, part_path(reading, "manifest.json"), NULL, &manifest))
        return false;
    reading->has_flat_blobs = json_is_object(manifest.json);
    bool ok = reading->has_flat_blobs
                  ? !is_asked_for(reading, &(const char *){manifest.digest.s}, 1, &name) ||
                        read_manifest_or_index(reading, manifest.json, name.s, 0)
                  : read_each(reading, manifest.json, read_docker_entry);
    release(reading, &manifest);
    return ok;
}

bool fatinspect_read_manifests(struct container *container, const struct root *parts,
                               const char *folder, struct image_plans *plans,
                               fatinspect_error **error)
{
    struct reading reading = {fatinspect_jansson(error),
                              &container->request,
                              &container->arena,
                              parts,
                              folder,
                              .plans = plans,
                              .other_names = text_in(plans->names, sizeof plans->names),
                              .error = error};
    if (!reading.json)
        return false;
    bool has_manifest = fatinspect_root_has(parts, folder, "manifest.json");
    bool has_entries = false;
    if ((!has_manifest || fatinspect_root_has(parts, folder, "index.json")) &&
        !read_index_file(&reading, &has_entries))
        return false;
    return has_entries || !has_manifest || read_manifest_file(&reading);
}
