#include "gate/settings/yaml_tree.h"

#include "core/base/array.h"
#include "core/base/optional_library.h"
#include "core/base/text.h"

#include <yaml.h>

enum {
    DEEPEST = 8
};

#define YAML_FUNCTIONS(X)                                                                          \
    X(parser_initialize) X(parser_set_input_string) X(parser_parse) X(parser_delete) X(event_delete)
#define DECLARE(name) POINTER_TO(yaml_##name, name)
#define FIND(name) OPTIONAL_SYMBOL(lib, name, yaml_##name, LINK_YAML)

static struct {
    YAML_FUNCTIONS(DECLARE)
} lib;
static struct optional_library libyaml = OPTIONAL_LIBRARY("libyaml-0.so.2", YAML_FUNCTIONS(FIND));

struct builder {
    struct arena *arena;
    struct level {
        struct node *node, **end;
    } open[DEEPEST]; /* the first holds the documents */
    size_t depth;
};

static bool read_scalar(const yaml_event_t *event, struct node *node, struct arena *arena,
                        fatinspect_error **error)
{
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length)
        return WRONG_AT(error, node->line, "%s", "a value contains a NUL character");
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (!*text || equal(text, "~") || equal(text, "null")))
        return true;
    node->kind = NODE_TEXT;
    return (node->text = fatinspect_arena_copy(arena, text, error)) != NULL;
}

static bool add_node(struct builder *builder, const yaml_event_t *event, fatinspect_error **error)
{
    struct level *level = &builder->open[builder->depth];
    struct node *node = fatinspect_arena_alloc(builder->arena, 1, sizeof *node, error);
    if (!node)
        return false;
    *node = (struct node){NODE_NULL, event->start_mark.line + 1, ""};
    *level->end = node;
    level->end = &node->next;
    if (level->node->count++ && !builder->depth)
        return WRONG_AT(error, node->line, "%s",
                        "a second YAML document starts here; a policy must be one document");
    if (event->type == YAML_SCALAR_EVENT)
        return read_scalar(event, node, builder->arena, error);
    if (++builder->depth == DEEPEST)
        return WRONG_AT(error, node->line, "%s", "this is nested too deeply for a policy");
    node->kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    builder->open[builder->depth] = (struct level){node, &node->first};
    return true;
}

static bool take_event(struct builder *builder, const yaml_event_t *event, fatinspect_error **error)
{
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return WRONG_AT(
            error, event->start_mark.line + 1, "%s",
            "YAML aliases are not supported; put a pattern that starts with * in quotes");
    case YAML_SCALAR_EVENT:
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
        return add_node(builder, event, error);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        builder->depth -= builder->depth > 0;
        return true;
    default:
        return true;
    }
}

static bool parser_failed(const yaml_parser_t *parser, struct bytes text, fatinspect_error **error)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return allocated(NULL, error);
    size_t line = parser->problem_mark.line + 1;
    for (size_t i = 0;
         parser->error == YAML_READER_ERROR && i < MIN(parser->problem_offset, text.size); i++)
        line += text.data[i] == '\n';
    bool is_alias = parser->context && strstr(parser->context, "alias");
    return WRONG_AT(error, line, "this is not valid YAML: %s%s", parser->problem,
                    is_alias ? "; put a pattern that starts with * in quotes" : "");
}

const struct node *fatinspect_yaml_parse(struct bytes text, struct arena *arena,
                                         fatinspect_error **error)
{
    static const struct node nothing = {NODE_NULL, 1, ""};
    yaml_parser_t parser;
    if (fatinspect_load_library(&libyaml)) {
        (void)FAIL(error, FATINSPECT_UNSUPPORTED, "reading a policy file needs libyaml: %s",
                   libyaml.problem);
        return NULL;
    }
    if (!lib.parser_initialize(&parser))
        return allocated(NULL, error);
    struct node documents = {NODE_LIST};
    struct builder builder = {arena, {{&documents, &documents.first}}};
    lib.parser_set_input_string(&parser, text.size ? text.data : (const uint8_t *)"", text.size);
    bool ok = true;
    for (yaml_event_type_t type = YAML_NO_EVENT; ok && type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        ok = lib.parser_parse(&parser, &event) ? take_event(&builder, &event, error)
                                               : parser_failed(&parser, text, error);
        type = event.type;
        lib.event_delete(&event);
    }
    lib.parser_delete(&parser);
    if (!ok)
        return NULL;
    return documents.first ? documents.first : &nothing;
}
