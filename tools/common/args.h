/* Parses the command line. Policy keys go to the library, and other options into `struct args`. */
#pragma once

#include "common/program.h"

/* The parts of --help, in order. */
enum help_section {
    HELP_USUAL,
    HELP_RULES,
    HELP_RARE,
    HELP_LIMITS,
    HELP_SECTION_COUNT
};

/* Each list of these ends with a zeroed one. */
struct option_spec {
    const char *name;
    const char *argument; /* its name in the help, or NULL for a switch */
    const char *help;
    char letter;
    enum help_section section;
    const char *group; /* in place of a name: all the library's keys of this group */
};

/* clang-format off */
#define GPU_OPTIONS {.group = "gpus"}, {.group = "jit", .section = HELP_RARE}
#define INPUT_OPTIONS                                                                              \
    {.group = "inputs", .section = HELP_RARE}, {.group = "limits", .section = HELP_LIMITS}

/* The options that the tools read themselves, by their names with "_" for "-". */
#define TEXT_OPTIONS(X)                                                                            \
    X(all) X(baseline) X(compress) X(config) X(deep) X(disable_jit) X(driver) X(dry_run)           \
    X(embedded) X(error) X(failing) X(force) X(force_jit) X(group) X(help) X(html) X(in_place)     \
    X(jobs) X(json) X(junit) X(keep_ptx) X(launch) X(mangled) X(markdown) X(no_config) X(nvidia)   \
    X(output) X(pid) X(ptxas) X(python) X(retarget) X(shared) X(show) X(smaller_blocks) X(stubs) X(timeout)             \
    X(top) X(used) X(verbose) X(version) X(wide) X(write_baseline) X(write_config)
#define LIST_OPTIONS(X)                                                                            \
    X(allow) X(arch) X(arg) X(block) X(by) X(deny) X(device) X(fatbin) X(fleet) X(grid) X(image)   \
    X(kind) X(match)
/* clang-format on */

struct args;
struct page;

struct command {
    const char *name; /* as typed after the program's; "" for none */
    const char *operands, *summary, *details;
    size_t least_operands, most_operands;
    bool options_come_first; /* since the operands are another program's command line */
    bool takes_command; /* what follows "--" is another program's command line, and no operand */
    const struct option_spec *options;
    fatinspect_gate gate;
    /* Opens the policy file, once the tool's own options are known; or NULL. */
    fatinspect_config *(*open_policy)(struct args *args);
    int (*run)(const struct args *args, struct page *page); /* `page` is standard output */
};

struct args {
    const struct command *command;
    fatinspect_config *settings;
    const char **typed; /* the names of the options, ended by NULL */
    const char **operands;
    size_t operand_count;
    const char *const *to_run; /* see `takes_command`; ended by NULL, or NULL */
    /* NULL if it is not given, or is a switch that is off. */
#define DECLARE_TEXT(name) const char *name;
    TEXT_OPTIONS(DECLARE_TEXT)
    const char *to_stdout;
    /* All its values, ended by NULL. */
#define DECLARE_LIST(name) const char **name;
    LIST_OPTIONS(DECLARE_LIST)
};

/* Exits on --help, --version and wrong usage. `more_help` may be NULL. */
struct args args_parse(const char *program, const struct command *command, int argc, char **argv,
                       void (*more_help)(void));
/* The arguments that a policy file alone gives, for these operands. */
struct args args_of_policy(const struct args *other, const char *path);
void args_release(struct args *args);
/* Exits, and says how the command is used. */
_Noreturn void die_of_usage(const char *program, const struct command *command);

/* Reads a whole decimal number in a range, or exits and blames the option `name`. */
uint64_t parse_number(const char *name, const char *text, uint64_t least, uint64_t most);
uint64_t parse_size(const char *name, const char *text);
/* --top, or else `usual`. */
size_t top_from(const struct args *args, size_t usual);
/* The words of some texts, ended by NULL. Commas and spaces separate. Free them with free_list().
 */
char **split_words(const char *const *texts);
void free_list(char **list);
