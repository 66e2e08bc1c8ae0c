/* Parses simple YAML into a tree of mappings, lists and strings. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

enum node_kind {
    NODE_NULL,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP /* its children are keys and values, by turns */
};

struct node {
    enum node_kind kind;
    size_t line;
    const char *text; /* "" unless it is text */
    struct node *first, *next;
    size_t count; /* of its children */
};

/* Fails with FATINSPECT_INVALID_ARGUMENT and "line N: ...". */
#define WRONG_AT(error, line, format, ...)                                                         \
    FAIL(error, FATINSPECT_INVALID_ARGUMENT, "line %zu: " format, (size_t)(line), __VA_ARGS__)

/* An empty text gives a null node. */
const struct node *fatinspect_yaml_parse(struct bytes text, struct arena *arena,
                                         fatinspect_error **error);
