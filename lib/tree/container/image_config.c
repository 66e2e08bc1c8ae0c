#include "tree/container/image_config.h"

#include "tree/archive/hash.h"

/* Accepts NULL, and sets `*copy` to it. */
static bool copy_text(const char *text, const char **copy, struct arena *arena,
                      fatinspect_error **error)
{
    *copy = text && *text ? fatinspect_arena_copy(arena, text, error) : NULL;
    return *copy || !text || !*text;
}

static bool read_command(const struct jansson *json, const json_t *run,
                         struct image_settings *settings, struct arena *arena,
                         fatinspect_error **error)
{
    enum {
        MOST_WORDS = 256
    };
    const json_t *parts[] = {json->object_get(run, "Entrypoint"), json->object_get(run, "Cmd")};
    size_t most = MIN(json->array_size(parts[0]) + json->array_size(parts[1]), (size_t)MOST_WORDS);
    size_t count = 0;
    settings->command = fatinspect_arena_alloc(arena, most + 1, sizeof(char *), error);
    bool ok = settings->command != NULL;
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        for (size_t i = 0; ok && count < most && i < json->array_size(parts[part]); i++) {
            const char **slot = &settings->command[count];
            ok = copy_text(json->string_value(json->array_get(parts[part], i)), slot, arena, error);
            count += *slot != NULL;
        }
    return ok;
}

static bool read_settings(const struct jansson *json, const json_t *config,
                          struct image_settings *settings, struct arena *arena,
                          fatinspect_error **error)
{
    const char *system = json_text_at(json, config, "os");
    const char *processor = json_text_at(json, config, "architecture");
    const char *variant = json_text_at(json, config, "variant");
    const json_t *run = json->object_get(config, "config");
    const json_t *variables = json->object_get(run, "Env");
    settings->platform = fatinspect_arena_printf(
        arena, error, "%.30s/%.30s%s%.30s", system ? system : "linux",
        processor ? processor : "unknown", variant && *variant ? "/" : "", variant ? variant : "");
    settings->variables =
        fatinspect_arena_alloc(arena, json->array_size(variables) + 1, sizeof(char *), error);
    bool ok = settings->platform && settings->variables &&
              copy_text(json_text_at(json, run, "WorkingDir"), &settings->folder, arena, error) &&
              copy_text(json_text_at(json, run, "User"), &settings->user, arena, error) &&
              read_command(json, run, settings, arena, error);
    for (size_t i = 0; ok && i < json->array_size(variables); i++) {
        const char **slot = &settings->variables[settings->variable_count];
        ok = copy_text(json->string_value(json->array_get(variables, i)), slot, arena, error);
        settings->variable_count += *slot != NULL;
    }
    return ok;
}

/*
 * The instruction as a Dockerfile has it. The history puts the values of build arguments before
 * the shell, and those may be secrets.
 */
static const char *instruction_of(const char *history, struct arena *arena,
                                  fatinspect_error **error)
{
    enum {
        LONGEST = 300
    };
    const char *shell = strstr(history, "sh -c ");
    const char *pipefail = strstr(history, "pipefail -c ");
    shell = pipefail && (!shell || pipefail < shell) ? pipefail : shell;
    bool has_arguments = *history == '|' || starts_with(history, "RUN |");
    bool runs = shell && (has_arguments || *history == '/' || starts_with(history, "RUN /"));
    const char *text = runs            ? strstr(shell, "-c ") + strlen("-c ")
                       : has_arguments ? "RUN"
                                       : history;
    bool is_no_command = starts_with(text, "#(nop)");
    text += is_no_command ? strlen("#(nop)") : 0;
    text += strspn(text, " ");
    size_t length = strlen(text) - (ends_with(text, " # buildkit") ? strlen(" # buildkit") : 0);
    return fatinspect_arena_printf(arena, error, "%s%.*s%s", runs && !is_no_command ? "RUN " : "",
                                   (int)MIN(length, (size_t)LONGEST), text,
                                   length > LONGEST ? "..." : "");
}

/* A history that does not have one step for each layer cannot say which made which. */
static bool read_history(const struct jansson *json, const json_t *history, struct image_plan *plan,
                         struct arena *arena, fatinspect_error **error)
{
    const char *commands[MOST_LAYERS];
    size_t count = 0;
    const json_t *step;
    for (size_t i = 0; (step = json->array_get(history, i)); i++) {
        const json_t *is_empty = json->object_get(step, "empty_layer");
        if (json_is_true(is_empty))
            continue;
        if (count == plan->layer_count)
            return true;
        commands[count++] = json_text_at(json, step, "created_by");
    }
    for (size_t i = 0; count == plan->layer_count && i < count; i++)
        if (commands[i] && *commands[i] &&
            !(plan->layers[i].command = instruction_of(commands[i], arena, error)))
            return false;
    return true;
}

bool fatinspect_read_image_config(const json_t *config, struct image_plan *plan,
                                  struct arena *arena, fatinspect_error **error)
{
    const struct jansson *json = fatinspect_jansson(NULL);
    const json_t *diff_ids = json->object_get(json->object_get(config, "rootfs"), "diff_ids");
    if (plan->layer_count > MOST_LAYERS)
        return FAIL(error, FATINSPECT_OVER_LIMIT, "it has more than %d layers", MOST_LAYERS);
    if (json->array_size(diff_ids) != plan->layer_count)
        return DAMAGED(error, NO_OFFSET, "its manifest has %s, but its configuration has %zu",
                       fatinspect_count_text(plan->layer_count, "layer").s,
                       json->array_size(diff_ids));
    plan->layers =
        fatinspect_arena_alloc(arena, plan->layer_count + 1, sizeof *plan->layers, error);
    for (size_t i = 0; plan->layers && i < plan->layer_count; i++) {
        const char *diff_id = json->string_value(json->array_get(diff_ids, i));
        if (!fatinspect_is_digest(diff_id))
            return DAMAGED(error, NO_OFFSET, "its configuration has no digest for layer %zu",
                           i + 1);
        if (!copy_text(diff_id, &plan->layers[i].diff_id, arena, error))
            return false;
    }
    return plan->layers && read_settings(json, config, &plan->settings, arena, error) &&
           read_history(json, json->object_get(config, "history"), plan, arena, error);
}
