#include "render/extraction.h"

#include "render/answer_json.h"

struct label extracted_name(const struct extracted_file *file, size_t index)
{
    const fatinspect_image *image = file->images[index];
    fatinspect_kind kind = fatinspect_image_kind(image);
    return label_of("%s.%zu.%zu.%s.%s", file->stem.s,
                    fatinspect_fatbin_index(fatinspect_image_fatbin(image)),
                    fatinspect_image_index(image), fatinspect_image_target(image),
                    kind == FATINSPECT_KIND_UNKNOWN ? "bin" : fatinspect_kind_name(kind));
}

void print_extraction(struct page *page, const fatinspect_scan *scan,
                      const struct extracted_file *files, const char *folder)
{
    size_t count = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < fatinspect_scan_file_count(scan); i++) {
        count += files[i].saved_count;
        for (size_t j = 0; j < files[i].saved_count; j++)
            bytes += files[i].sizes[j];
    }
    print(page, "Wrote %s (%s) to %s\n", count_text(count, "image").s, size_text(bytes).s,
          plain(page, folder));
}

static void json_image(struct json *json, const struct extracted_file *file, size_t index)
{
    const fatinspect_image *image = file->images[index];
    json_open_object(json, NULL);
    json_add_string(json, "name", extracted_name(file, index).s);
    json_add_number(json, "fatbin", fatinspect_fatbin_index(fatinspect_image_fatbin(image)));
    json_add_number(json, "image", fatinspect_image_index(image));
    json_add_string(json, "target", fatinspect_image_target(image));
    json_add_number(json, "size", file->sizes[index]);
    json_close(json);
}

void write_extraction_json(FILE *out, const fatinspect_scan *scan,
                           const struct extracted_file *files, const char *folder)
{
    struct json json;
    json_start(&json, out);
    json_add_string(&json, "folder", folder);
    json_open_array(&json, "files");
    const fatinspect_file *file;
    for (size_t i = 0; (file = fatinspect_scan_file(scan, i)); i++) {
        json_open_object(&json, NULL);
        json_add_string(&json, "path", fatinspect_file_path(file));
        json_open_array(&json, "extracted");
        for (size_t j = 0; j < files[i].saved_count; j++)
            json_image(&json, &files[i], j);
        json_close(&json);
        json_status(&json, file, files[i].error);
        json_close(&json);
    }
    json_close(&json);
    json_scan_notes(&json, scan);
    json_close(&json);
}
