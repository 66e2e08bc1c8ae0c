/*
 * A container image's JSON. The input is the files, with a NUL between them: the list of images,
 * and then blobs. Each "@N" becomes the digest of blob N, which must come later in the input.
 */
#include "target.h"

#include "tree/archive/hash.h"
#include "tree/container/manifest.h"

#include <stdlib.h>

enum {
    MOST_FILES = 6,
    LARGEST_FILE = 1 << 15
};

struct memory_store {
    struct store store;
    char texts[MOST_FILES][LARGEST_FILE];
    struct stored_file files[MOST_FILES];
    struct digest_text digests[MOST_FILES];
};

static bool open_text(struct store *store, const struct stored_file *file, struct source *source,
                      fatinspect_error **error)
{
    (void)error;
    *source = fatinspect_source_of_memory(((struct memory_store *)store)->texts[file->offset],
                                          (size_t)file->size);
    return true;
}

static void add_file(struct container *parts, struct memory_store *self, size_t index,
                     struct bytes input)
{
    struct text text = text_in(self->texts[index], LARGEST_FILE);
    for (size_t i = 0; i < input.size; i++) {
        size_t blob = u8_at(input, i + 1) - (size_t)'0';
        if (input.data[i] == '@' && blob > index && blob < MOST_FILES) {
            fatinspect_text_add(&text, "%s", self->digests[blob].s);
            i++;
        } else {
            fatinspect_text_add(&text, "%c", input.data[i]);
        }
    }
    struct hash hash = fatinspect_hash_start(false);
    fatinspect_hash_add(&hash, (struct bytes){(const uint8_t *)text.data, text.length});
    self->digests[index] = fatinspect_hash_text(&hash);
    self->files[index] =
        (struct stored_file){S_IFREG, .size = text.length, .store = &self->store, .offset = index};
    struct path path = index ? fatinspect_path("blobs/sha256/%s", self->digests[index].s + 7)
                             : fatinspect_path("%s.json", *text.data == '[' ? "manifest" : "index");
    REQUIRE(fatinspect_file_tree_apply(
        &parts->tree, &(struct tree_entry){path.s, .file = &self->files[index]}, NULL));
    if (index == 1)
        REQUIRE(fatinspect_file_tree_apply(
            &parts->tree, &(struct tree_entry){"config", .file = &self->files[index]}, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes inputs[MOST_FILES];
    for (size_t i = 0, at = 0; i < MOST_FILES; at += inputs[i++].size + 1)
        inputs[i] = string_at((struct bytes){data, size}, at);
    struct unpacking unpacking = {&small_limits};
    struct container_request request = {"image", &unpacking, .image = size % 4 ? NULL : "app"};
    struct container *parts = fatinspect_container_new(&request, NULL);
    struct container *image = fatinspect_container_new(&request, NULL);
    struct memory_store *store = calloc(1, sizeof *store);
    REQUIRE(parts && image && store);
    store->store.open = open_text;
    for (size_t i = MOST_FILES; i--;)
        add_file(parts, store, i, inputs[i]);
    struct image_plan plan;
    fatinspect_error *error = NULL;
    bool ok = fatinspect_plan_container_image(image, &parts->root, "", &plan, &error);
    REQUIRE(ok == !error && fatinspect_error_code(error) != FATINSPECT_NO_MEMORY);
    for (size_t i = 0; ok && i < plan.layer_count; i++)
        REQUIRE(*plan.layers[i].path == '/' && fatinspect_is_digest(plan.layers[i].diff_id));
    fatinspect_error_free(error);
    fatinspect_container_free(image);
    fatinspect_container_free(parts);
    free(store);
    return 0;
}
