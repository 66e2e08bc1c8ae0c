/* The layers of container images, in text and JSON. */
#pragma once

#include "core/text/json.h"
#include "render/page.h"

/* Such as "layer 3 (RUN pip install torch)", on one line. Pass it through plain(). */
struct label layer_text(const fatinspect_layer *layer);
/* Prints ", from layer 3 (...)", or nothing for NULL. */
void print_from_layer(struct page *page, const fatinspect_layer *layer);
/* Adds nothing for NULL. */
void json_layer(struct json *json, const char *key, const fatinspect_layer *layer);

/* The GPU code that later layers hide. */
void print_hidden_code(struct page *page, const fatinspect_scan *scan, size_t top);
void json_hidden_code(struct json *json, const fatinspect_scan *scan);
