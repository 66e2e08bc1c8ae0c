/* Replaces yaml_tree.c in a build without libyaml. */
#include "gate/settings/yaml_tree.h"

const struct node *fatinspect_yaml_parse(struct bytes text, struct arena *arena,
                                         fatinspect_error **error)
{
    (void)text;
    (void)arena;
    (void)FAIL(error, FATINSPECT_UNSUPPORTED,
               "this build cannot read policy files, because it was made without libyaml");
    return NULL;
}
