#include "doctor/facts/shell_words.h"

#include "core/base/array.h"
#include "core/base/path.h"

#define WORD_ENDS " \t\r\n;&|()<>"

enum {
    DEEPEST = 8 /* quotes and braces within each other */
};

size_t fatinspect_variable_name_length(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]) || text[length] == '_' || (length && is_digit(text[length])))
        length++;
    return length;
}

static bool take(struct shell_text *text, const char *start)
{
    bool is_there = starts_with(text->at, start);
    text->at += is_there ? strlen(start) : 0;
    return is_there;
}

/* Goes on to the end of what has been opened, whose value is not known. */
static void skip_unknown(struct shell_text *text, char opening, char closing, struct text *value)
{
    for (size_t open = 1; open && *text->at; text->at++)
        open = *text->at == closing ? open - 1 : open + (*text->at == opening);
    fatinspect_text_add(value, UNKNOWN_PART);
}

static void read_word(struct shell_text *text, const char *ends, unsigned depth,
                      struct text *value);

/* After a "$": NAME, {NAME}, {NAME:-WORD} or {NAME:+WORD}. */
static void expand(struct shell_text *text, unsigned depth, struct text *value)
{
    bool is_braced = take(text, "{");
    size_t length = fatinspect_variable_name_length(text->at);
    const char *found =
        !length || length >= PATH_MAX || ++text->expansions > MOST_EXPANSIONS
            ? UNKNOWN_PART
            : text->value_of(fatinspect_path("%.*s", (int)length, text->at).s, text->data);
    bool is_set = found && *found;
    text->at += length;
    bool has_default = is_braced && take(text, ":-");
    bool has_alternative = is_braced && !has_default && take(text, ":+");
    if (is_set && (!has_alternative || !is_known_word(found)))
        fatinspect_text_add(value, "%s", found);
    if (has_default || has_alternative) {
        char dropped[1];
        struct text unused = text_in(dropped, sizeof dropped);
        read_word(text, "}", depth + 1, is_set == has_alternative ? value : &unused);
    }
    if (is_braced && !take(text, "}"))
        skip_unknown(text, '{', '}', value);
}

/* Reads up to one of `ends`. */
static void read_word(struct shell_text *text, const char *ends, unsigned depth, struct text *value)
{
    bool is_quoted = *ends == '"';
    while (*text->at && !strchr(ends, *text->at)) {
        char c = *text->at++;
        if (depth >= DEEPEST) {
            fatinspect_text_add(value, UNKNOWN_PART);
        } else if (c == '\'' && !is_quoted) {
            size_t length = strcspn(text->at, "'");
            fatinspect_text_add(value, "%.*s", (int)MIN(length, (size_t)LONGEST_COMMAND), text->at);
            text->at += length;
            take(text, "'");
        } else if (c == '"') {
            read_word(text, "\"", depth + 1, value);
            take(text, "\"");
        } else if (c == '`' || (c == '$' && take(text, "("))) {
            skip_unknown(text, c == '`' ? '`' : '(', c == '`' ? '`' : ')', value);
        } else if (c == '$') {
            expand(text, depth, value);
        } else if (c == '\\' && *text->at && (!is_quoted || strchr("$`\"\\\n", *text->at))) {
            c = *text->at++;
            fatinspect_text_add(value, "%.*s", c != '\n', &c);
        } else {
            fatinspect_text_add(value, "%c", c);
        }
    }
}

static void skip_blanks(struct shell_text *text)
{
    do
        text->at += strspn(text->at, " \t\r");
    while (take(text, "\\\n"));
    if (*text->at == '#')
        text->at = strchrnul(text->at, '\n');
}

static bool skip_redirection(struct shell_text *text)
{
    const char *sign = text->at + (is_digit(*text->at) || *text->at == '&');
    if (*sign != '<' && *sign != '>')
        return false;
    size_t length = strspn(sign, "<>&-");
    bool starts_document = starts_with(sign, "<<") && sign[2] != '<';
    char dropped[1];
    struct text target = starts_document ? text_in(text->document_end, sizeof text->document_end)
                                         : text_in(dropped, sizeof dropped);
    text->at = sign + length;
    skip_blanks(text);
    read_word(text, WORD_ENDS, 0, &target);
    return true;
}

static void skip_document(struct shell_text *text)
{
    while (*text->document_end && *text->at) {
        text->at += strspn(text->at, "\t");
        if (take(text, text->document_end) && *text->at == '\n')
            *text->document_end = '\0';
        text->at = strchrnul(text->at, '\n');
        take(text, "\n");
    }
}

static void read_ending(struct shell_text *text, struct shell_command *command)
{
    command->ending = take(text, "&&")   ? THEN_IF_IT_WORKS
                      : take(text, "||") ? THEN_IF_IT_FAILS
                                         : THEN_NEXT;
    char end = command->ending == THEN_NEXT ? *text->at : '\0';
    command->is_in_subshell = text->open_brackets || end == '|' || end == '&';
    text->at += end != '\0';
    text->open_brackets += end == '(';
    text->open_brackets -= end == ')' && text->open_brackets;
    if (end == '\n')
        skip_document(text);
}

bool fatinspect_next_command(struct shell_text *text, struct shell_command *command)
{
    size_t count = 0;
    size_t used = 0;
    if (!*text->at)
        return false;
    for (skip_blanks(text); *text->at; skip_blanks(text)) {
        if (skip_redirection(text) || take(text, "\"$@\"") || take(text, "$@") ||
            take(text, "\"${@}\""))
            continue;
        if (strchr(WORD_ENDS, *text->at))
            break;
        struct text word = text_in(command->storage + used, sizeof command->storage - used);
        if (starts_with(text->at, "~/") && take(text, "~")) {
            const char *home = text->value_of("HOME", text->data);
            fatinspect_text_add(&word, "%s", home ? home : UNKNOWN_PART);
        }
        read_word(text, WORD_ENDS, 0, &word);
        bool fits = word.length + 2 < word.size;
        if (count < MOST_WORDS)
            command->words[count++] = fits ? word.data : UNKNOWN_PART;
        used += fits ? word.length + 1 : 0;
    }
    command->words[count] = NULL;
    read_ending(text, command);
    return true;
}
