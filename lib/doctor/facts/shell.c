#include "doctor/facts/shell.h"

#include <stdlib.h>

static const char *value_of(const char *name, const void *data)
{
    const struct shell *shell = data;
    const char *value = fatinspect_find_variable(&shell->unexported, name);
    if (shell_doubts(shell, name))
        return UNKNOWN_PART;
    return value ? value : fatinspect_find_variable(shell->exported, name);
}

static struct path name_in(const char *word)
{
    return fatinspect_path("%.*s", (int)fatinspect_variable_name_length(word), word);
}

static bool doubt(struct shell *shell, const char *name)
{
    return shell_doubts(shell, name) ||
           fatinspect_set_variable(&shell->doubtful, fatinspect_path("%s=", name).s, shell->error);
}

static bool unset(struct shell *shell, const char *name, bool certain)
{
    if (!certain)
        return doubt(shell, name);
    fatinspect_unset_variable(shell->exported, name);
    fatinspect_unset_variable(&shell->unexported, name);
    fatinspect_unset_variable(&shell->doubtful, name);
    return true;
}

static bool assign(struct shell *shell, const char *assignment, bool exports, bool certain)
{
    struct path name = name_in(assignment);
    if (!certain || !is_known_word(assignment))
        return doubt(shell, name.s);
    exports |= shell->exports_all || fatinspect_find_variable(shell->exported, name.s);
    return unset(shell, name.s, true) &&
           fatinspect_set_variable(exports ? shell->exported : &shell->unexported, assignment,
                                   shell->error);
}

bool fatinspect_shell_export(struct shell *shell, const char *assignment, bool certain)
{
    return assign(shell, assignment, true, certain);
}

static bool export_word(struct shell *shell, const char *word, bool certain)
{
    if (is_assignment(word))
        return assign(shell, word, true, certain);
    shell->may_change_any |= !is_known_word(word);
    const char *value = fatinspect_find_variable(&shell->unexported, word);
    if (!value || shell_doubts(shell, word))
        return true;
    struct path assignment = fatinspect_path("%s=%s", word, value);
    return *assignment.s ? assign(shell, assignment.s, true, certain) : doubt(shell, word);
}

static bool carry_out(struct shell *shell, const char *const *words, bool certain, bool is_last)
{
    size_t assignments = 0;
    while (words[assignments] && is_assignment(words[assignments]))
        assignments++;
    const char *name = words[assignments];
    bool ok = true;
    /* They hold for that command alone, which matters only if it is the one that stays running. */
    for (size_t i = 0; ok && i < assignments && (!name || is_last || equal(name, "exec")); i++)
        ok = assign(shell, words[i], name != NULL, certain);
    words += assignments;
    if (!ok || !name)
        return ok;
    if (equal(name, "set") && words[1] && strchr(words[1], 'a') && strchr("-+", *words[1]))
        shell->exports_all = *words[1] == '-';
    shell->may_change_any |= equal(name, "eval");
    if (!equal(name, "export") && !equal(name, "unset"))
        return shell->run(shell, words, certain);
    while (ok && *++words)
        ok = equal(name, "export") ? export_word(shell, *words, certain)
                                   : unset(shell, name_in(*words).s, certain);
    return ok;
}

static bool is_among(const char *word, const char *list)
{
    return *word && !strchr(word, ' ') && strlen(word) < PATH_MAX / 2 &&
           strstr(list, fatinspect_words(" %s ", word).s);
}

/* Moves past words such as `if` and `then`, and counts the blocks that are open. */
static const char *const *skip_keywords(const char *const *words, size_t *open_blocks)
{
    for (; *words; words++) {
        if (is_among(*words, " if case for while until { "))
            ++*open_blocks;
        else if (is_among(*words, " fi esac done } "))
            *open_blocks -= *open_blocks > 0;
        else if (equal(*words, "function") && words[1])
            words++;
        else if (!is_among(*words, " then else elif do ! "))
            break;
    }
    return words;
}

bool fatinspect_shell_read(struct shell *shell, const char *script, bool certain)
{
    struct shell_text text = {script, value_of, shell};
    struct shell_command *command = allocated(malloc(sizeof *command), shell->error);
    size_t open_blocks = 0;
    bool follows_test = false;
    bool ok = command != NULL;
    while (ok && shell->commands < MOST_COMMANDS && fatinspect_next_command(&text, command)) {
        const char *const *words = skip_keywords(command->words, &open_blocks);
        if (!*words)
            continue;
        shell->commands++;
        /* A subshell's variables end with it, so no command within one is taken as certain. */
        ok = carry_out(shell, words,
                       certain && !open_blocks && !follows_test && !command->is_in_subshell,
                       !text.at[strspn(text.at, " \t\r\n")]);
        /* Other commands before an && are taken to work. */
        follows_test = command->ending == THEN_IF_IT_FAILS ||
                       (command->ending == THEN_IF_IT_WORKS &&
                        (follows_test || is_among(*words, " [ [[ test command which grep ")));
    }
    shell->may_change_any |= *text.at != '\0';
    free(command);
    return ok;
}

void fatinspect_shell_release(struct shell *shell)
{
    free(shell->unexported.data);
    free(shell->doubtful.data);
}
