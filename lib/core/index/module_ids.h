/*
 * Reads the section __nv_module_id. Each separately compiled source puts its id there. Each device
 * link adds "def ID" for each of its sources. Like the fatbins, both are in the order of the host
 * link, and `strip` keeps them.
 */
#pragma once

#include "core/index/file.h"

/* One "def ID". */
struct linked_source {
    const fatinspect_fatbin *fatbin; /* NULL if the file does not have that source */
    bool starts_link; /* another source's id stands before it, so the link before has ended */
    bool is_device_runtime;
};

/* All zero is empty. Release it with free(ids.sources.items). */
struct module_ids {
    ARRAY(struct linked_source) sources;
    bool match_fatbins; /* there is one id for each relocatable fatbin, and none is linked twice */
};

bool fatinspect_module_ids_read(const fatinspect_file *file, struct module_ids *ids,
                                fatinspect_error **error);

typedef bool (*module_id_fn)(const fatinspect_fatbin *fatbin, const char *id, void *data,
                             fatinspect_error **error);

/* Hands over the id of each relocatable fatbin, unless the two do not match in number. */
bool fatinspect_module_ids_each(const fatinspect_file *file, module_id_fn receive, void *data,
                                fatinspect_error **error);
