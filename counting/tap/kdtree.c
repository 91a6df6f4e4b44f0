/* How much of a KD-tree a search had to look at. Once the distance of the last neighbour is known, that is
   the cells within this distance, so no point is read. kdtree.py checks the tree. The meters are paused. */
#include "tap.h"

#include <math.h>

typedef struct {
    int64_t axis; /* negative in a leaf */
    int64_t points, lesser, greater;
    double split;
} Node;

#define MOST_QUEUED_LEAVES 16

/* The cells out of reach that a search queued on its way to the first leaf, before it knew its reach. */
typedef struct {
    double nearest_fork;
    int leaves;
    struct {
        double distance;
        int64_t points;
    } leaf[MOST_QUEUED_LEAVES];
} Queue;

typedef struct {
    const Node *nodes;
    const double *periods; /* 0 for an axis that does not wrap */
    double *low, *high;    /* the cell in hand */
    double p;
    const double *query;
    /* Distances are raised to the power p. */
    double bound, reach;
    Queue beyond;
    int64_t forks, points;
} Walk;

static double powered(const Walk *walk, double length) {
    if (walk->p == 2) return length * length;
    return walk->p == 1 || isinf(walk->p) ? length : pow(length, walk->p);
}

static double coordinate(const Walk *walk, npy_intp axis) {
    double x = walk->query[axis], period = walk->periods[axis];
    return period > 0 ? x - period * floor(x / period) : x;
}

static double gap_along(const Walk *walk, npy_intp axis) {
    double x = coordinate(walk, axis), low = walk->low[axis], high = walk->high[axis];
    double period = walk->periods[axis];
    double gap = x < low ? low - x : x > high ? x - high : 0, way_round = period - (high - low) - gap;
    return powered(walk, period > 0 && way_round < gap ? way_round : gap);
}

static double with_gap(const Walk *walk, double distance, double old_gap, double gap) {
    return isinf(walk->p) ? fmax(distance, gap) : distance + (gap - old_gap);
}

static void enqueue(Queue *queue, const Node *node, double distance) {
    if (node->axis >= 0) {
        queue->nearest_fork = fmin(queue->nearest_fork, distance);
    } else if (queue->leaves < MOST_QUEUED_LEAVES) {
        queue->leaf[queue->leaves].distance = distance;
        queue->leaf[queue->leaves++].points = node->points;
    }
}

/* SciPy finds out that it is done only at a fork, so it reads the leaves that come before one. */
static int64_t points_read_in_vain(const Queue *queue) {
    int64_t points = 0;
    for (int i = 0; i < queue->leaves; i++)
        if (queue->leaf[i].distance < queue->nearest_fork) points += queue->leaf[i].points;
    return points;
}

static void visit(Walk *walk, const Node *node, double distance, bool to_first_leaf) {
    if (node->axis < 0) {
        walk->points += node->points;
        return;
    }
    walk->forks++;
    double old_gap = gap_along(walk, node->axis);
    bool lesser_is_near = coordinate(walk, node->axis) < node->split;
    for (int lesser = 0; lesser < 2; lesser++) {
        const Node *child = &walk->nodes[lesser ? node->lesser : node->greater];
        double *wall = &(lesser ? walk->high : walk->low)[node->axis], outer_wall = *wall;
        *wall = node->split;
        double away = with_gap(walk, distance, old_gap, gap_along(walk, node->axis));
        bool is_first = to_first_leaf && lesser == lesser_is_near;
        if (away <= walk->reach || is_first)
            visit(walk, child, away, is_first);
        else if (to_first_leaf && away <= walk->bound)
            enqueue(&walk->beyond, child, away);
        *wall = outer_wall;
    }
}

static void search(Walk *walk, npy_intp dimensions) {
    double distance = 0;
    for (npy_intp axis = 0; axis < dimensions; axis++)
        distance = with_gap(walk, distance, 0, gap_along(walk, axis));
    if (distance > walk->bound && walk->nodes->axis >= 0) return;
    walk->beyond.nearest_fork = INFINITY;
    walk->beyond.leaves = 0;
    visit(walk, walk->nodes, distance, true);
    walk->points += points_read_in_vain(&walk->beyond);
}

PyObject *kdtree_retrace(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArrayObject *nodes, *box, *queries, *reaches;
    double p, bound;
    PyTypeObject *array = &PyArray_Type;
    if (!PyArg_ParseTuple(args, "O!O!O!O!dd", array, &nodes, array, &box, array, &queries, array, &reaches,
                          &p, &bound))
        return NULL;
    npy_intp dimensions = PyArray_DIM(box, 1);
    double *rows = PyArray_DATA(box);
    Walk walk = {.nodes = PyArray_DATA(nodes), .low = rows, .high = rows + dimensions,
                 .periods = rows + 2 * dimensions, .p = p};
    walk.bound = powered(&walk, bound);
    for (npy_intp i = 0; i < PyArray_SIZE(reaches); i++) {
        walk.query = (const double *)PyArray_DATA(queries) + i * dimensions;
        walk.reach = powered(&walk, ((const double *)PyArray_DATA(reaches))[i]);
        search(&walk, dimensions);
    }
    return Py_BuildValue("LL", (long long)walk.forks, (long long)walk.points);
}
