/*
 * With any audit module, the loader sizes the threads' static storage before it has seen the
 * program's libraries. One that needs much of it, as jemalloc does, would then keep the program
 * from starting. So the program is started again, with that room asked for, before any of its code
 * runs.
 */
#pragma once

#include <link.h>

/* Call it for each library that is loaded at the start. It may not return. */
void make_room_for_thread_storage(const struct link_map *library, char **arguments);
