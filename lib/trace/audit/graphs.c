/*
 * Hooks for CUDA graphs. A kernel in a graph counts at each launch of the graph, and not when it is
 * captured or added.
 */
#include "trace/audit/driver.h"
#include "trace/audit/events.h"

enum {
    KERNEL_NODE = 0,
    CHILD_GRAPH_NODE = 4,
    CONDITIONAL_NODE = 13,
    PER_THREAD_STREAM = 2,
    DEEPEST_GRAPH = 32
};

/* CUDA_KERNEL_NODE_PARAMS. Its first version ends before `kernel`. */
struct kernel_parameters {
    uintptr_t function;
    unsigned sizes[7];
    void **arguments, **extra;
    uintptr_t kernel, context;
};

/* CUgraphNodeParams. */
struct node_parameters {
    int type, reserved[3];
    struct kernel_parameters of_kernel;
};

/* The kernels of a graph that is ready for launch. */
struct graph {
    size_t count, capacity;
    struct node {
        uintptr_t handle;
        entry_id kernel;
        bool is_disabled;
    } nodes[];
};

/* A launch into stream 0 can be captured only where that means the thread's own stream. */
bool is_capturing(uintptr_t stream)
{
    int status = 0;
    return captures > 0 && driver.cuStreamIsCapturing &&
           !driver.cuStreamIsCapturing(stream ? stream : PER_THREAD_STREAM, &status) && status;
}

static void watch_start_of_capture(struct call *call)
{
    captures += !forward(call);
}

/* A graphics API runs what is captured for it, and we do not see that. */
static void watch_capture_for_graphics(struct call *call)
{
    watch_start_of_capture(call);
    log_blind_spot(BLIND_GRAPH_PART, "");
}

/* A capture may have been started by a function that is newer than this module. */
static void watch_end_of_capture(struct call *call)
{
    if (!forward(call) && captures-- <= 0) {
        captures++;
        log_blind_spot(BLIND_GRAPH_PART, "");
    }
}

static size_t bytes_for(size_t capacity)
{
    return sizeof(struct graph) + capacity * sizeof(struct node);
}

static void graph_free(struct graph *graph)
{
    if (graph)
        pages_free(graph, bytes_for(graph->capacity));
}

static struct graph *graph_of(uintptr_t handle)
{
    return pointer_to(handle_meaning(handle, HANDLE_GRAPH));
}

/* A node names a function, or else a kernel that is not tied to a context. */
static entry_id kernel_of_node(const struct call *call, const struct kernel_parameters *parameters,
                               bool has_both)
{
    bool by_kernel = !parameters->function ||
                     (has_both && handle_meaning(parameters->kernel, HANDLE_KERNEL) != 0);
    return kernel_of_handle(call, by_kernel ? parameters->kernel : parameters->function);
}

static void add_kernel_node(const struct call *call, struct graph *graph, uintptr_t node)
{
    struct kernel_parameters parameters = {0};
    int (*get)(uintptr_t, void *) = driver.cuGraphKernelNodeGetParams_v2
                                        ? driver.cuGraphKernelNodeGetParams_v2
                                        : driver.cuGraphKernelNodeGetParams;
    if (get && !get(node, &parameters) && graph->count < graph->capacity)
        graph->nodes[graph->count++] = (struct node){node, kernel_of_node(call, &parameters, true)};
    else
        log_blind_spot(BLIND_GRAPH_PART, "");
}

/* Returns the number of kernel nodes, and adds them to `graph` unless that is NULL. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static size_t walk(const struct call *call, uintptr_t handle, struct graph *graph, int depth)
{
    size_t count = 0;
    size_t kernels = 0;
    bool ok = depth < DEEPEST_GRAPH && driver.cuGraphGetNodes && driver.cuGraphNodeGetType &&
              !driver.cuGraphGetNodes(handle, NULL, &count);
    size_t size = count * sizeof(uintptr_t);
    uintptr_t *nodes = ok && count ? pages_new(size) : NULL;
    ok = ok && (!count || (nodes && !driver.cuGraphGetNodes(handle, nodes, &count)));
    for (size_t i = 0; ok && nodes && i < count; i++) {
        int type = -1;
        uintptr_t child;
        driver.cuGraphNodeGetType(nodes[i], &type);
        kernels += type == KERNEL_NODE;
        if (type == KERNEL_NODE && graph)
            add_kernel_node(call, graph, nodes[i]);
        else if (type == CHILD_GRAPH_NODE && driver.cuGraphChildGraphNodeGetGraph &&
                 !driver.cuGraphChildGraphNodeGetGraph(nodes[i], &child))
            kernels += walk(call, child, graph, depth + 1);
        else if (type == CHILD_GRAPH_NODE || type == CONDITIONAL_NODE || type < 0)
            log_blind_spot(BLIND_GRAPH_PART, "");
    }
    if (!ok)
        log_blind_spot(BLIND_GRAPH_PART, "");
    if (nodes)
        pages_free(nodes, size);
    return kernels;
}

static struct graph *list_kernels(const struct call *call, uintptr_t handle)
{
    size_t capacity = walk(call, handle, NULL, 0);
    struct graph *graph = pages_new(bytes_for(capacity));
    if (!graph) {
        log_loss();
        return NULL;
    }
    graph->capacity = capacity;
    walk(call, handle, graph, 0);
    return graph;
}

static void watch_instantiation(struct call *call)
{
    if (forward(call))
        note_result(call, STAGE_LAUNCH, 0);
    else
        handle_set(stored_in(call, 0), HANDLE_GRAPH,
                   (uintptr_t)list_kernels(call, call->arguments[1]));
}

/* The nodes take the kernels of the other graph, but keep their handles and whether they are on. */
static void watch_update(struct call *call)
{
    struct graph *graph = forward(call) ? NULL : graph_of(call->arguments[0]);
    struct graph *other = graph ? list_kernels(call, call->arguments[1]) : NULL;
    for (size_t i = 0; other && i < graph->count && i < other->count; i++)
        graph->nodes[i].kernel = other->nodes[i].kernel;
    graph_free(other);
}

/* Makes the call, whose first arguments are a graph and a node. NULL unless that is a kernel's. */
static struct node *changed_node(struct call *call)
{
    struct graph *graph = forward(call) ? NULL : graph_of(call->arguments[0]);
    for (size_t i = 0; graph && i < graph->count; i++)
        if (graph->nodes[i].handle == call->arguments[1])
            return &graph->nodes[i];
    return NULL;
}

static void watch_new_kernel_parameters(struct call *call)
{
    struct node *node = changed_node(call);
    if (node)
        node->kernel = kernel_of_node(call, pointer_to(call->arguments[2]), false);
}

static void watch_new_node_parameters(struct call *call)
{
    struct node *node = changed_node(call);
    const struct node_parameters *parameters = pointer_to(call->arguments[2]);
    if (node)
        node->kernel = kernel_of_node(call, &parameters->of_kernel, false);
}

static void watch_switch(struct call *call)
{
    struct node *node = changed_node(call);
    if (node)
        node->is_disabled = !(unsigned)call->arguments[2];
}

static void watch_new_child(struct call *call)
{
    if (!forward(call))
        log_blind_spot(BLIND_GRAPH_PART, "");
}

static void watch_launch(struct call *call)
{
    if (forward(call)) {
        note_result(call, STAGE_LAUNCH, 0);
        return;
    }
    const struct graph *graph = graph_of(call->arguments[0]);
    for (size_t i = 0; graph && i < graph->count; i++)
        log_count(graph->nodes[i].kernel, !graph->nodes[i].is_disabled);
    log_launch(0);
    if (!graph)
        log_blind_spot(BLIND_GRAPH_PART, "");
}

static void watch_destruction(struct call *call)
{
    struct graph *graph = graph_of(call->arguments[0]);
    if (graph)
        handle_set(call->arguments[0], HANDLE_UNKNOWN, 0);
    graph_free(graph);
    forward(call);
}

const struct hook graph_hooks[] = {
    {"cuStreamBeginCapture", watch_start_of_capture},
    {"cuStreamBeginCaptureToGraph", watch_start_of_capture},
    {"cuStreamBeginRecaptureToGraph", watch_start_of_capture},
    {"cuStreamBeginCaptureToCig", watch_capture_for_graphics},
    {"cuStreamEndCapture", watch_end_of_capture},
    {"cuStreamEndCaptureToCig", watch_end_of_capture},
    {"cuGraphInstantiate", watch_instantiation},
    {"cuGraphInstantiateWithFlags", watch_instantiation},
    {"cuGraphInstantiateWithParams", watch_instantiation},
    {"cuGraphExecUpdate", watch_update},
    {"cuGraphExecKernelNodeSetParams", watch_new_kernel_parameters},
    {"cuGraphExecNodeSetParams", watch_new_node_parameters},
    {"cuGraphExecChildGraphNodeSetParams", watch_new_child},
    {"cuGraphNodeSetEnabled", watch_switch},
    {"cuGraphLaunch", watch_launch},
    {"cuGraphExecDestroy", watch_destruction},
    {0},
};
