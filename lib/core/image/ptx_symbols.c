/* The symbols of PTX text. PTX declares each name before its first use, so one pass is enough. */
#include "core/image/ptx.h"
#include "core/image/ptx_lexer.h"

#include "core/base/text.h"

#include <search.h>

struct known_name {
    struct bytes name; /* in the text */
    uint32_t symbol;
};

struct reader {
    struct lexer lexer;
    struct symbol_table *table;
    const fatinspect_options *limits;
    void *by_name; /* a tsearch() tree of known names, which live in `scratch` */
    struct arena scratch;
};

static int compare_names(const void *a, const void *b)
{
    return bytes_order(((const struct known_name *)a)->name, ((const struct known_name *)b)->name);
}

static bool is_name(const struct lexer *lexer)
{
    uint8_t first = u8_at(lexer->token, 0);
    return is_letter(first) || first == '_' || first == '$';
}

static const struct known_name *find_token(const struct reader *reader)
{
    struct known_name wanted = {reader->lexer.token};
    struct known_name **found =
        is_name(&reader->lexer) ? tfind(&wanted, &reader->by_name, compare_names) : NULL;
    return found ? *found : NULL;
}

/* Adds the name that is the token, or completes an earlier declaration of it. */
static const struct known_name *declare(struct reader *reader, struct device_symbol symbol,
                                        fatinspect_error **error)
{
    struct symbol_table *table = reader->table;
    const struct known_name *earlier = find_token(reader);
    if (earlier) {
        struct device_symbol *known = &table->symbols.items[earlier->symbol];
        known->scope = symbol.scope == SCOPE_UNDEFINED ? known->scope : symbol.scope;
        known->is_kernel |= symbol.is_kernel;
        return earlier;
    }
    if (symbol.scope == SCOPE_UNDEFINED && fatinspect_driver_defines(reader->lexer.token))
        symbol.scope = SCOPE_LOCAL;
    struct known_name *known = fatinspect_arena_alloc(&reader->scratch, 1, sizeof *known, error);
    if (!known)
        return NULL;
    *known = (struct known_name){reader->lexer.token, (uint32_t)table->symbols.count};
    bool ok = fatinspect_symbols_add(table, symbol, known->name, reader->limits, error) &&
              allocated(tsearch(known, &reader->by_name, compare_names), error);
    return ok ? known : NULL;
}

/* Reads up to the `;` or `}` that ends a declaration, and notes each symbol that it uses. */
static bool read_uses(struct reader *reader, uint32_t user, bool is_function,
                      fatinspect_error **error)
{
    struct lexer *lexer = &reader->lexer;
    struct symbol_table *table = reader->table;
    bool in_call = false;
    for (size_t depth = 0; fatinspect_lexer_next(lexer);) {
        const struct known_name *used = find_token(reader);
        if (used) {
            table->symbols.items[used->symbol].is_always_linked |= !in_call;
            if (!PUSH(table->references, ((struct reference){user, used->symbol}), error))
                return false;
        } else if (token_is(lexer, "call") || HAS_LITERAL(lexer->token, 0, "call.")) {
            in_call = true;
        } else if (token_is(lexer, "{")) {
            depth++;
        } else if (token_is(lexer, "}") && depth) {
            if (--depth == 0 && is_function)
                break;
        } else if (token_is(lexer, ";")) {
            in_call = false;
            if (!depth)
                break;
        }
    }
    return true;
}

/* Moves past attributes and results, as in ".attribute(.managed) .u32", to the name. */
static bool find_name(struct lexer *lexer, struct device_symbol *symbol)
{
    size_t depth = 0;
    while (fatinspect_lexer_next(lexer) && !token_is(lexer, ";")) {
        symbol->is_managed |= token_is(lexer, ".managed");
        if (token_is(lexer, "("))
            depth++;
        else if (token_is(lexer, ")") && depth)
            depth--;
        else if (!depth && is_name(lexer))
            return true;
    }
    return false;
}

/* With the directive that says what is declared as the token. */
static bool read_declaration(struct reader *reader, enum symbol_scope scope,
                             fatinspect_error **error)
{
    struct lexer *lexer = &reader->lexer;
    bool is_entry = token_is(lexer, ".entry");
    bool is_function = token_is(lexer, ".func") || token_is(lexer, ".alias");
    bool is_dynamic_shared = token_is(lexer, ".shared") && scope == SCOPE_UNDEFINED;
    struct device_symbol symbol = {
        .scope = is_dynamic_shared ? SCOPE_LOCAL : scope,
        .is_kernel = is_entry && scope != SCOPE_UNDEFINED,
        .is_ptx_variable = !is_entry && !is_function,
        .is_always_linked = !is_function,
    };
    if (token_is(lexer, ".alias"))
        symbol.scope = SCOPE_UNDEFINED; /* which keeps the scope of its prototype */
    if (!find_name(lexer, &symbol))
        return true;
    const struct known_name *known = declare(reader, symbol, error);
    return known && read_uses(reader, known->symbol, is_entry || is_function, error);
}

static bool starts_declaration(const struct lexer *lexer)
{
    static const char *const directives[] = {".entry",  ".func",    ".alias",
                                             ".global", ".const",   ".shared",
                                             ".texref", ".surfref", ".samplerref"};
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (token_is(lexer, directives[i]))
            return true;
    return false;
}

bool fatinspect_ptx_read_symbols(const char *text, const fatinspect_options *limits,
                                 struct symbol_table *table, fatinspect_error **error)
{
    struct reader reader = {{.at = text}, table, limits};
    struct lexer *lexer = &reader.lexer;
    enum symbol_scope scope = SCOPE_LOCAL;
    bool ok = true;
    while (ok && fatinspect_lexer_next(lexer)) {
        if (token_is(lexer, ".extern")) {
            scope = SCOPE_UNDEFINED;
        } else if (token_is(lexer, ".visible")) {
            scope = SCOPE_GLOBAL;
        } else if (token_is(lexer, ".weak") || token_is(lexer, ".common")) {
            scope = SCOPE_WEAK;
        } else if (token_is(lexer, "{")) { /* a section of debug data */
            fatinspect_lexer_skip_block(lexer);
        } else if (starts_declaration(lexer)) {
            ok = read_declaration(&reader, scope, error);
            scope = SCOPE_LOCAL;
        }
    }
    tdestroy(reader.by_name, fatinspect_arena_keep);
    fatinspect_arena_release(&reader.scratch);
    return ok;
}
