/* Updates the hash and size that conda records for a file, in conda-meta or in paths.json. */
#include "rewrite/digests.h"
#include "tree/jansson.h"

#include <nettle/base16.h>
#include <stdlib.h>

static bool update_entry(json_t *entry, const char *hash_key, const struct digest *digest)
{
    const struct jansson *json = fatinspect_jansson(NULL);
    char hash[BASE16_ENCODE_LENGTH(sizeof digest->sha256) + 1] = "";
    base16_encode_update(hash, sizeof digest->sha256, digest->sha256);
    return json->object_set_new(entry, hash_key, json->string(hash)) == 0 &&
           json->object_set_new(entry, "size_in_bytes", json->integer((json_int_t)digest->size)) ==
               0;
}

bool fatinspect_conda_record_update(struct bytes record, digest_fn digest_of, void *data,
                                    struct arena *arena, struct bytes *updated,
                                    fatinspect_error **error)
{
    struct bytes rest = record;
    json_t *whole = fatinspect_json_parse(&rest, 0, error);
    if (!whole)
        return false;
    const struct jansson *json = fatinspect_jansson(NULL);
    const json_t *installed = json->object_get(whole, "paths_data");
    const json_t *entries = json->object_get(installed ? installed : whole, "paths");
    json_t *entry;
    bool ok = true;
    bool has_changed = false;
    for (size_t i = 0; ok && (entry = json->array_get(entries, i)); i++) {
        const char *path = json_text_at(json, entry, "_path");
        const struct digest *digest = path ? digest_of(path, data) : NULL;
        ok = !digest || update_entry(entry, installed ? "sha256_in_prefix" : "sha256", digest);
        has_changed |= digest != NULL;
    }
    *updated = record;
    if (has_changed) {
        char *text =
            allocated(ok ? json->dumps(whole, JSON_INDENT(2) | JSON_ENSURE_ASCII) : NULL, error);
        const char *copy = text ? fatinspect_arena_copy(arena, text, error) : NULL;
        *updated = (struct bytes){(const uint8_t *)copy, copy ? strlen(copy) : 0};
        ok = copy != NULL;
        free(text);
    }
    json->delete (whole);
    return ok;
}
