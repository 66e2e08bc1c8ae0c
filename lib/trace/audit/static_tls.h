/*
 * Restarts the program with more static thread-local storage (TLS), before any of its code runs.
 * With an audit module, the loader sets the size of that storage before it has seen the program's
 * libraries. A library that needs much of it, such as jemalloc, would then stop the program from
 * starting.
 */
#pragma once

#include <link.h>

/* Call it for each library that is loaded at the start. It may not return. */
void make_room_for_thread_storage(const struct link_map *library, char **arguments);
