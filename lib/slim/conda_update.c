#include "slim/conda_update.h"

#include "io/jansson.h"

#include <nettle/base16.h>
#include <stdlib.h>

static bool update_entry(json_t *entry, const struct digest *digest)
{
    const struct jansson *json = fatinspect_jansson();
    char hash[BASE16_ENCODE_LENGTH(sizeof digest->sha256) + 1] = "";
    base16_encode_update(hash, sizeof digest->sha256, digest->sha256);
    return json->object_set_new(entry, "sha256_in_prefix", json->string(hash)) == 0 &&
           json->object_set_new(entry, "size_in_bytes", json->integer((json_int_t)digest->size)) ==
               0;
}

bool fatinspect_conda_record_update(struct bytes *record, const char *path,
                                    const struct digest *digest, struct arena *arena,
                                    fatinspect_error **error)
{
    const struct jansson *json = fatinspect_jansson();
    json_error_t cause;
    json_t *whole = json->loadb((const char *)record->data, record->size, 0, &cause);
    if (!whole)
        return DAMAGED(error, NO_OFFSET, "its JSON is corrupt: %s", cause.text);
    const json_t *entries = json->object_get(json->object_get(whole, "paths_data"), "paths");
    json_t *entry;
    bool ok = true;
    for (size_t i = 0; ok && (entry = json->array_get(entries, i)); i++) {
        const char *name = json->string_value(json->object_get(entry, "_path"));
        ok = !name || !equal(name, path) || update_entry(entry, digest);
    }
    char *text =
        allocated(ok ? json->dumps(whole, JSON_INDENT(2) | JSON_ENSURE_ASCII) : NULL, error);
    const char *copy = text ? fatinspect_arena_copy(arena, text, error) : NULL;
    if (copy)
        *record = (struct bytes){(const uint8_t *)copy, strlen(copy)};
    free(text);
    json->delete (whole);
    return copy != NULL;
}
