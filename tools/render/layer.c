#include "render/layer.h"

#include "common/program.h"

#include <stdlib.h>
#include <string.h>

struct label layer_text(const fatinspect_layer *layer)
{
    enum {
        LONGEST_COMMAND = 56,
        SHORT_DIGEST = sizeof "sha256:" - 1 + 12
    };
    const char *command = fatinspect_layer_command(layer);
    if (!command)
        return label_of("layer %u (%.*s)", fatinspect_layer_number(layer), SHORT_DIGEST,
                        fatinspect_layer_digest(layer));
    char words[LONGEST_COMMAND + 1];
    size_t length = 0;
    for (; *command && length < LONGEST_COMMAND; command++) {
        bool is_space = strchr(" \t\n", *command);
        if (!is_space || (length && words[length - 1] != ' '))
            words[length++] = is_space ? ' ' : *command;
    }
    return label_of("layer %u (%.*s%s)", fatinspect_layer_number(layer), (int)length, words,
                    *command ? "..." : "");
}

void print_from_layer(struct page *page, const fatinspect_layer *layer)
{
    if (layer)
        print(page, ", from %s", plain(page, layer_text(layer).s));
}

void json_layer(struct json *json, const char *key, const fatinspect_layer *layer)
{
    if (!layer)
        return;
    json_open_object(json, key);
    json_add_number(json, "number", fatinspect_layer_number(layer));
    json_add_string(json, "digest", fatinspect_layer_digest(layer));
    json_add_string(json, "command", fatinspect_layer_command(layer));
    json_close(json);
}

struct hidden {
    const fatinspect_file *file;
    uint64_t stored; /* bytes of GPU code */
};

static int compare_largest_first(const void *first, const void *second)
{
    const struct hidden *a = first;
    const struct hidden *b = second;
    if (a->stored != b->stored)
        return a->stored < b->stored ? 1 : -1;
    return strcmp(fatinspect_file_path(a->file), fatinspect_file_path(b->file));
}

/* Ended by one with no file. Free the array. */
static struct hidden *hidden_files(const fatinspect_scan *scan, uint64_t *total)
{
    size_t count = 0;
    while (fatinspect_scan_hidden_file(scan, count))
        count++;
    struct hidden *all = allocate(count + 1, sizeof *all);
    *total = 0;
    for (size_t i = 0; i < count; i++) {
        fatinspect_error *error = NULL;
        const fatinspect_file *file = fatinspect_scan_hidden_file(scan, i);
        fatinspect_sizes *sizes = fatinspect_sizes_new(&file, 1, 0, &error);
        die_on(error);
        all[i] = (struct hidden){
            file, fatinspect_size_row_stored(fatinspect_sizes_row(sizes, FATINSPECT_BY_FILE, 0))};
        *total += all[i].stored;
        fatinspect_sizes_free(sizes);
    }
    qsort(all, count, sizeof *all, compare_largest_first);
    return all;
}

void print_hidden_code(struct page *page, const fatinspect_scan *scan, size_t top)
{
    uint64_t total;
    struct hidden *all = hidden_files(scan, &total);
    size_t count = 0;
    if (all->file)
        print(page, "\n%sHidden by later layers, but still downloaded: %s%s\n",
              style(page, STYLE_BOLD), size_text(total).s, style(page, STYLE_PLAIN));
    for (const struct hidden *it = all; it->file; it++) {
        if (count++ >= top && top)
            continue;
        print(page, "%10s  %s\n", size_text(it->stored).s,
              plain(page, fatinspect_file_path(it->file)));
        print(page, "%s%12sfrom %s, hidden by %s%s\n", style(page, STYLE_DIM), "",
              plain(page, layer_text(fatinspect_file_layer(it->file)).s),
              plain(page, layer_text(fatinspect_file_hidden_by(it->file)).s),
              style(page, STYLE_PLAIN));
    }
    if (count > top && top)
        print(page, "%12sand %zu more\n", "", count - top);
    if (count)
        print_line(page, "To save that, remove a file in the step that adds it, or copy what stays "
                         "from a build stage.");
    free(all);
}

void json_hidden_code(struct json *json, const fatinspect_scan *scan)
{
    uint64_t total;
    struct hidden *all = hidden_files(scan, &total);
    json_add_number(json, "hidden_stored_size", total);
    json_open_array(json, "hidden");
    for (const struct hidden *it = all; it->file; it++) {
        json_open_object(json, NULL);
        json_add_string(json, "path", fatinspect_file_path(it->file));
        json_add_number(json, "stored_size", it->stored);
        json_layer(json, "layer", fatinspect_file_layer(it->file));
        json_layer(json, "hidden_by", fatinspect_file_hidden_by(it->file));
        json_close(json);
    }
    json_close(json);
    free(all);
}
