#include "doctor/shell_variables.h"

#include <stdlib.h>

enum {
    MOST_BYTES = 1 << 20,
    MOST_VARIABLES = 4096,
    LONGEST_ASSIGNMENT = 16384,
    MOST_EXPANSIONS = 4096, /* in one script */
    DEEPEST = 8             /* quotes and braces within each other */
};

const char *fatinspect_find_variable(const struct contents *variables, const char *name)
{
    const char *all = variables->data;
    for (size_t at = 0; at < variables->size; at += strlen(all + at) + 1)
        if (starts_with(all + at, name) && all[at + strlen(name)] == '=')
            return all + at + strlen(name) + 1;
    return NULL;
}

bool fatinspect_set_variable(struct contents *variables, const char *assignment,
                             fatinspect_error **error)
{
    size_t size = strlen(assignment) + 1;
    size_t count = 0;
    for (size_t at = 0; at < variables->size; at += strlen(variables->data + at) + 1)
        count++;
    if (variables->size + size > MOST_BYTES || count == MOST_VARIABLES)
        return FAIL(error, FATINSPECT_OVER_LIMIT,
                    "the image sets more than %d variables, or more than 1 MiB", MOST_VARIABLES);
    char *data = allocated(realloc(variables->data, variables->size + size), error);
    if (!data)
        return false;
    memmove(data + size, data, variables->size);
    memcpy(data, assignment, size);
    *variables = (struct contents){data, variables->size + size};
    return true;
}

struct script {
    const char *at;
    const struct contents *variables;
    size_t expansions;
};

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]) || text[length] == '_' || (length && is_digit(text[length])))
        length++;
    return length;
}

static bool read_word(struct script *script, const char *ends, unsigned depth, struct text *value);

/* After a "$": NAME, {NAME}, {NAME:-WORD} or {NAME:+WORD}. */
static bool expand(struct script *script, unsigned depth, struct text *value)
{
    bool is_braced = *script->at == '{';
    script->at += is_braced;
    size_t length = name_length(script->at);
    if (!length || length >= PATH_MAX || ++script->expansions > MOST_EXPANSIONS)
        return false;
    const char *found = fatinspect_find_variable(
        script->variables, fatinspect_path("%.*s", (int)length, script->at).s);
    bool is_set = found && *found;
    script->at += length;
    bool has_default = is_braced && starts_with(script->at, ":-");
    bool has_alternative = is_braced && starts_with(script->at, ":+");
    if (is_set && !has_alternative)
        fatinspect_text_add(value, "%s", found);
    if (has_default || has_alternative) {
        char dropped[1];
        struct text unused = text_in(dropped, sizeof dropped);
        script->at += 2;
        if (!read_word(script, "}", depth + 1, is_set == has_alternative ? value : &unused))
            return false;
    }
    return !is_braced || (*script->at == '}' && script->at++);
}

/* Reads up to one of `ends`. False at anything that would take a real shell. */
static bool read_word(struct script *script, const char *ends, unsigned depth, struct text *value)
{
    bool is_quoted = *ends == '"';
    while (depth < DEEPEST && *script->at && !strchr(ends, *script->at)) {
        char c = *script->at++;
        const char *closing = c == '\'' && !is_quoted ? strchr(script->at, '\'') : NULL;
        if (closing) {
            fatinspect_text_add(value, "%.*s", (int)MIN(closing - script->at, LONGEST_ASSIGNMENT),
                                script->at);
            script->at = closing + 1;
        } else if (c == '"') {
            if (!read_word(script, "\"", depth + 1, value) || *script->at != '"')
                return false;
            script->at++;
        } else if (c == '$') {
            if (!expand(script, depth, value))
                return false;
        } else if (c == '`' || (!depth && strchr("'()<>|&", c))) {
            return false;
        } else if (c == '\\' && *script->at && (!is_quoted || strchr("$`\"\\\n", *script->at))) {
            c = *script->at++;
            fatinspect_text_add(value, "%.*s", c != '\n', &c);
        } else {
            fatinspect_text_add(value, "%c", c);
        }
    }
    return depth < DEEPEST;
}

/* One word of a line: an assignment, or after `export` a bare name. */
static bool read_assignment(struct script *script, bool is_export, struct text *assignment)
{
    size_t length = name_length(script->at);
    if (!length || length >= PATH_MAX)
        return false;
    if (script->at[length] != '=') {
        script->at += length;
        return is_export;
    }
    fatinspect_text_add(assignment, "%.*s", (int)length + 1, script->at);
    script->at += length + 1;
    return read_word(script, " \t\n;", 0, assignment) && assignment->length < assignment->size - 1;
}

bool fatinspect_run_assignments(const char *text, struct contents *variables, bool *is_understood,
                                fatinspect_error **error)
{
    struct script script = {text, variables};
    bool is_export = false;
    *is_understood = true;
    while (*(script.at += strspn(script.at, " \t"))) {
        char buffer[LONGEST_ASSIGNMENT];
        struct text assignment = text_in(buffer, sizeof buffer);
        if (strchr("\n;", *script.at)) {
            is_export = false;
            script.at++;
        } else if (starts_with(script.at, "export ")) {
            is_export = true;
            script.at += strlen("export ");
        } else if (*script.at == '#' || !read_assignment(&script, is_export, &assignment)) {
            *is_understood &= !assignment.length && *script.at == '#';
            script.at = strchrnul(script.at, '\n');
        } else if (assignment.length && !fatinspect_set_variable(variables, buffer, error)) {
            return false;
        }
    }
    return true;
}
