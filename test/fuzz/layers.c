/*
 * Merging layers. Each line of the input is a member: a letter for its kind, a path, and after a
 * space a target. An empty line starts the next layer.
 */
#include "target.h"

#include "tree/root.h"

#include <errno.h>
#include <stdlib.h>

static bool apply(struct file_tree *tree, char *line)
{
    static struct stream contents;
    static struct store store;
    char *target = line + 1;
    struct member member = {strsep(&target, " "), .contents = *line == 'f' ? &contents : NULL,
                            .is_hard_link = *line == 'h', .mode = *line == 'd' ? S_IFDIR : 0};
    member.link_target = *line == 'h' || *line == 'l' ? target : NULL;
    struct tree_entry entry;
    return fatinspect_tree_entry_of(&member, &store, tree->unpacking, &tree->arena, &tree->arena,
                                    &entry, NULL) &&
           fatinspect_file_tree_apply(tree, &entry, NULL);
}

/* Each file is found by its path, and every link leads to a file of the tree or nowhere. */
static void verify(const struct root *root, const struct tree_node *folder)
{
    for (const struct tree_node *node = folder->children; node; node = node->next) {
        if (!node->file)
            continue;
        char *path = strdup(fatinspect_tree_node_path(node).s);
        REQUIRE(path && !strstr(path, "/../") && !strstr(path, "//"));
        const struct tree_node *found = fatinspect_file_tree_find(root->tree, path, false);
        REQUIRE(found == node || (!found && errno == ENAMETOOLONG));
        REQUIRE(!S_ISREG(node->file->mode) || node->file->name_count);
        found = fatinspect_file_tree_find(root->tree, path, true);
        REQUIRE(!found || !found->file->target);
        free(path);
        verify(root, node);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        MOST_LAYERS = 16
    };
    struct unpacking unpacking = {&small_limits};
    fatinspect_layer layers[MOST_LAYERS] = {{1}};
    struct file_tree tree;
    char *text = strndup(size ? (const char *)data : "", size);
    REQUIRE(text);
    fatinspect_file_tree_start(&tree, &unpacking);
    tree.layer = layers;
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && (!*line || apply(&tree, line));) {
        unsigned number = tree.layer->number;
        if (!*line && number < MOST_LAYERS) {
            layers[number].number = number + 1;
            tree.layer++;
        }
    }
    verify(&(struct root){"", &tree}, &tree.top);
    FOR_EACH (removal, tree.removals)
        REQUIRE(!removal->file->name_count && *fatinspect_tree_node_path(removal->node).s == '/');
    fatinspect_file_tree_release(&tree);
    free(text);
    return 0;
}
