#include "core/image/ptx.h"

#include "core/image/ptx_body.h"
#include "core/target/release.h"

#include <stdlib.h>

struct parser {
    struct lexer lexer;
    const char *text;
    const fatinspect_options *limits;
    struct code *code;
    const char *target_end;
    ARRAY(struct parameter) parameters; /* of the kernel in hand */
};

struct variable {
    uint32_t size, alignment;
};

static struct lexer lexer_of(const char *text)
{
    struct lexer lexer = {.at = after_bom(text)};
    fatinspect_lexer_next(&lexer);
    return lexer;
}

enum ptx_sign fatinspect_ptx_sniff(const char *text)
{
    struct lexer lexer = lexer_of(text);
    if (!*lexer.at) /* the text ends before its first token does */
        return starts_with(".version", (const char *)lexer.token.data) || token_is(&lexer, "/")
                   ? PTX_UNDECIDED
                   : PTX_NO;
    if (!token_is(&lexer, ".version"))
        return PTX_NO;
    if (!fatinspect_lexer_next(&lexer))
        return PTX_UNDECIDED;
    return is_digit(u8_at(lexer.token, 0)) ? PTX_YES : PTX_NO;
}

static bool malformed(const struct parser *parser, const char *what, fatinspect_error **error)
{
    size_t line = 1;
    for (const char *at = parser->text; at < parser->lexer.at; at++)
        line += *at == '\n';
    return DAMAGED(error, NO_OFFSET, "the PTX %s at line %zu",
                   parser->lexer.token.size ? what : "is cut short", line);
}

static bool read_header(struct parser *parser, fatinspect_error **error)
{
    struct lexer *lexer = &parser->lexer;
    unsigned parts[2];
    if (!token_is(lexer, ".version") || !fatinspect_lexer_next(lexer))
        return malformed(parser, "has no .version", error);
    const char *at = (const char *)lexer->token.data;
    if (fatinspect_read_dotted(&at, parts, 2) != 2 || parts[0] > 99 || parts[1] > 99)
        return malformed(parser, "has a bad .version", error);
    parser->code->ptx_version = VERSION(parts[0], parts[1]);

    if (!fatinspect_lexer_next(lexer) || !token_is(lexer, ".target"))
        return malformed(parser, "has no .target", error);
    parser->code->target.kind = FATINSPECT_KIND_PTX;
    bool found = false;
    do {
        fatinspect_lexer_next(lexer);
        at = (const char *)lexer->token.data;
        if (starts_with(at, "sm_") || starts_with(at, "compute_")) {
            at = strchr(at, '_') + 1;
            found = fatinspect_target_read(&at, &parser->code->target) && at == lexer->at && *at;
            parser->target_end = at;
        }
    } while (fatinspect_lexer_next(lexer) && token_is(lexer, ","));
    struct lexer ahead = *lexer;
    parser->code->is_32_bit = token_is(&ahead, ".address_size") && fatinspect_lexer_next(&ahead) &&
                              token_is(&ahead, "32");
    return found || malformed(parser, "has a bad .target", error);
}

/* The size of a type such as .u64 or .f16x2, or 0 for any other token. */
static uint32_t type_size(const struct lexer *lexer)
{
    if (token_is(lexer, ".texref") || token_is(lexer, ".surfref") || token_is(lexer, ".samplerref"))
        return 8;
    const char *at = (const char *)lexer->token.data;
    if (at[0] != '.' || !at[1] || !strchr("bsuf", at[1]))
        return 0;
    at += starts_with(at, ".bf") ? 3 : 2;
    unsigned bits;
    if (!fatinspect_read_dotted(&at, &bits, 1))
        return 0;
    return bits / 8 * (starts_with(at, "x2") ? 2 : 1);
}

static uint32_t saturated(uint64_t value)
{
    return (uint32_t)MIN(value, (uint64_t)UINT32_MAX);
}

/* Reads a declaration up to the `,`, `)` or `;` that ends it. */
static struct variable read_variable(struct lexer *lexer)
{
    uint32_t element = 0;
    uint32_t alignment = 0;
    uint32_t lanes = 1;
    uint32_t count = 1;
    bool pointee = false; /* after .ptr, an alignment is that of the thing pointed to */
    while (fatinspect_lexer_next(lexer) && !strchr(",);{}", u8_at(lexer->token, 0))) {
        if (token_is(lexer, ".ptr"))
            pointee = true;
        else if (token_is(lexer, ".align") && fatinspect_lexer_next(lexer) && !pointee)
            alignment = fatinspect_lexer_number(lexer);
        else if (token_is(lexer, "[") && fatinspect_lexer_next(lexer))
            count = saturated((uint64_t)count * fatinspect_lexer_number(lexer));
        else if (token_is(lexer, ".v2") || token_is(lexer, ".v4"))
            lanes = token_is(lexer, ".v2") ? 2 : 4;
        else if (!element)
            element = type_size(lexer);
    }
    element *= lanes;
    return (struct variable){saturated((uint64_t)element * count),
                             MAX(MAX(alignment, element), 1U)};
}

/* Puts a variable after `*end` bytes of others, and returns its offset. */
static uint32_t place(int64_t *end, struct variable variable)
{
    uint64_t offset =
        ((uint64_t)*end + variable.alignment - 1) / variable.alignment * variable.alignment;
    *end = saturated(offset + variable.size);
    return saturated(offset);
}

static bool read_parameters(struct parser *parser, int64_t *total, fatinspect_error **error)
{
    struct lexer *lexer = &parser->lexer;
    parser->parameters.count = 0;
    if (!token_is(lexer, "("))
        return true;
    do {
        if (!fatinspect_lexer_next(lexer) || !token_is(lexer, ".param"))
            break;
        struct variable variable = read_variable(lexer);
        struct parameter parameter = {place(total, variable), variable.size};
        if (!PUSH(parser->parameters, parameter, error))
            return false;
    } while (token_is(lexer, ","));
    if (!token_is(lexer, ")"))
        return malformed(parser, "has a bad parameter list", error);
    fatinspect_lexer_next(lexer);
    return true;
}

/* Reads the one to three numbers after a directive, and stays on the last. */
static void read_shape(struct lexer *lexer, uint32_t shape[3])
{
    shape[0] = shape[1] = shape[2] = 1;
    struct lexer ahead = *lexer;
    for (size_t i = 0; i < 3 && fatinspect_lexer_next(&ahead); i++) {
        shape[i] = fatinspect_lexer_number(&ahead);
        *lexer = ahead;
        if (!fatinspect_lexer_next(&ahead) || !token_is(&ahead, ","))
            break;
    }
}

static void read_directive(struct lexer *lexer, fatinspect_kernel *kernel)
{
    uint32_t shape[3];
    if (token_is(lexer, ".maxntid")) {
        read_shape(lexer, shape);
        kernel->properties[FATINSPECT_KERNEL_MAX_THREADS] = fatinspect_shape_volume(shape);
    } else if (token_is(lexer, ".reqntid")) {
        read_shape(lexer, shape);
        fatinspect_kernel_set_shape(kernel, FATINSPECT_KERNEL_BLOCK_X, shape);
    } else if (token_is(lexer, ".reqnctapercluster")) {
        read_shape(lexer, shape);
        fatinspect_kernel_set_shape(kernel, FATINSPECT_KERNEL_CLUSTER_X, shape);
    } else if (token_is(lexer, ".explicitcluster")) {
        kernel->properties[FATINSPECT_KERNEL_NEEDS_CLUSTER] = 1;
    } else if (token_is(lexer, ".pragma")) {
        while (fatinspect_lexer_next(lexer) && !token_is(lexer, ";"))
            continue;
    }
}

/* Compilers declare a body's memory before its first instruction. */
static void read_declarations(struct lexer lexer, fatinspect_kernel *kernel)
{
    kernel->properties[FATINSPECT_KERNEL_SHARED] = 0;
    kernel->properties[FATINSPECT_KERNEL_LOCAL] = 0;
    while (fatinspect_lexer_next(&lexer) && u8_at(lexer.token, 0) == '.') {
        bool shared = token_is(&lexer, ".shared");
        bool local = token_is(&lexer, ".local");
        struct variable variable = read_variable(&lexer);
        if (shared || local)
            place(&kernel->properties[shared ? FATINSPECT_KERNEL_SHARED : FATINSPECT_KERNEL_LOCAL],
                  variable);
        while (token_is(&lexer, ","))
            read_variable(&lexer);
        if (!token_is(&lexer, ";"))
            break;
    }
}

static bool read_entry(struct parser *parser, fatinspect_error **error)
{
    struct lexer *lexer = &parser->lexer;
    struct code *code = parser->code;
    const char *start = (const char *)lexer->token.data;
    fatinspect_lexer_next(lexer);
    if (!lexer->token.size || strchr(".(){};,\"", u8_at(lexer->token, 0)))
        return malformed(parser, "has an .entry without a name", error);
    fatinspect_kernel *kernel =
        fatinspect_code_add_kernel(code, lexer->token, parser->limits, error);
    if (!kernel)
        return false;
    kernel->properties[FATINSPECT_KERNEL_PARAMETER_SIZE] = 0;
    fatinspect_lexer_next(lexer);
    if (!read_parameters(parser, &kernel->properties[FATINSPECT_KERNEL_PARAMETER_SIZE], error))
        return false;
    for (; lexer->token.size && !token_is(lexer, "{"); fatinspect_lexer_next(lexer)) {
        if (token_is(lexer, ";")) { /* only a declaration */
            code->kernels.count--;
            return true;
        }
        read_directive(lexer, kernel);
    }

    struct lexer body = *lexer;
    if (!fatinspect_lexer_skip_block(lexer))
        return malformed(parser, "is cut short", error);
    read_declarations(body, kernel);
    kernel->body = fatinspect_ptx_judge_body(body, lexer->at);
    kernel->properties[FATINSPECT_KERNEL_CODE_SIZE] = lexer->at - start;
    kernel->image_bytes = (uint64_t)(lexer->at - start);
    kernel->instructions = (struct bytes){(const uint8_t *)body.at, (size_t)(lexer->at - body.at)};
    kernel->parameter_count = parser->parameters.count;
    kernel->parameters = fatinspect_arena_alloc(&code->arena, kernel->parameter_count,
                                                sizeof *kernel->parameters, error);
    for (size_t i = 0; kernel->parameters && i < kernel->parameter_count; i++)
        kernel->parameters[i] = parser->parameters.items[i];
    return kernel->parameters != NULL;
}

static bool read_module(struct parser *parser, fatinspect_error **error)
{
    struct lexer *lexer = &parser->lexer;
    bool open = false; /* in a statement that `;` or a block must end */
    for (; lexer->token.size; fatinspect_lexer_next(lexer)) {
        if (token_is(lexer, ".entry")) {
            if (!read_entry(parser, error))
                return false;
        } else if (token_is(lexer, ".address_size") || token_is(lexer, ".file")) {
            if (token_is(lexer, ".file"))
                parser->code->debug_info = MAX(parser->code->debug_info, LINE_INFO);
            lexer->at = end_of_line(lexer->at); /* these end with their line */
            continue;
        } else if (token_is(lexer, ".debug_info")) {
            parser->code->debug_info = FULL_DEBUG_INFO;
        } else if (token_is(lexer, "}") ||
                   (token_is(lexer, "{") && !fatinspect_lexer_skip_block(lexer))) {
            return malformed(parser, "has a stray }", error);
        }
        open = !token_is(lexer, ";") && !token_is(lexer, "}");
    }
    return !open || malformed(parser, "is cut short", error);
}

/* Compilers write the sections of debug information last. */
static uint64_t count_debug_bytes(const char *text)
{
    const char *sections = strstr(text, "\t.section\t.debug_");
    uint64_t bytes = sections ? strlen(sections) : 0;
    for (const char *at = text; (at = strstr(at, "\t.loc\t")); at = end_of_line(at))
        bytes += (uint64_t)(end_of_line(at) - at) + 1;
    return bytes;
}

bool fatinspect_ptx_parse(const char *text, const fatinspect_options *limits, struct code *code,
                          fatinspect_error **error)
{
    struct parser parser = {.lexer = lexer_of(text), .text = text, .limits = limits, .code = code};
    bool ok = read_header(&parser, error) && read_module(&parser, error);
    code->debug_bytes = code->debug_info ? count_debug_bytes(text) : 0;
    free(parser.parameters.items);
    fatinspect_code_sort(code);
    return ok;
}

bool fatinspect_ptx_read_header(const char *text, struct code *code, fatinspect_error **error)
{
    return read_header(&(struct parser){.lexer = lexer_of(text), .text = text, .code = code},
                       error);
}

bool fatinspect_ptx_has_cr_in_comment(const char *text)
{
    for (const char *at = strchr(text, '\r') ? text : ""; (at = strstr(at, "//"));) {
        at = end_of_line(at);
        at += strspn(at, "\r");
        if (*at && *at != '\n')
            return true;
    }
    return false;
}

void fatinspect_ptx_drop_suffix(char *text)
{
    struct code code = {0};
    struct parser parser = {lexer_of(text), text, .code = &code};
    if (read_header(&parser, NULL) && code.target.suffix)
        text[parser.target_end - text - 1] = ' ';
}
