/* The device links of a file: which relocatable fatbins went into which linked one. */
#pragma once

#include "core/index/target_set.h"

/* One separately compiled source file. */
struct link_input {
    const fatinspect_fatbin *fatbin; /* NULL if it lies in another file */
    size_t first_link, last_link;    /* it went into one of these; they are equal once known */
    bool is_device_runtime;          /* NVIDIA's libcudadevrt, whose kernels no host launches */
};

struct device_link {
    const fatinspect_fatbin *linked;
    ARRAY(const struct link_input *) inputs; /* all that may belong to it, in file order */
    bool has_unseen_inputs;
};

/* A fatbin's place in the links. Both are NULL if it has none. */
struct link_place {
    const struct device_link *output_of;
    const struct link_input *input;
};

struct device_links {
    ARRAY(struct device_link) links; /* in file order */
    ARRAY(struct link_input) inputs;
    struct link_place *places; /* by fatbin; NULL if there are no links */
};

/* Found on the first call, and kept as long as the file. */
const struct device_links *fatinspect_file_links(const fatinspect_file *file,
                                                 fatinspect_error **error);
void fatinspect_device_links_free(struct device_links *links);

static inline bool link_is_known(const struct link_input *input)
{
    return input->first_link == input->last_link;
}

static inline struct link_place place_of_fatbin(const struct device_links *links,
                                                const fatinspect_fatbin *fatbin)
{
    return links->places ? links->places[fatinspect_fatbin_index(fatbin)] : (struct link_place){0};
}

/* The link that a fatbin is the output or a known input of, or NULL. */
const struct device_link *fatinspect_link_of(const struct device_links *links,
                                             const fatinspect_fatbin *fatbin);

/*
 * Adds the PTX targets that all inputs of a link have, but for the device runtime. Its output has
 * no PTX, but the driver can go back to theirs.
 */
void fatinspect_link_add_ptx(const struct device_link *link, struct target_set *set);
