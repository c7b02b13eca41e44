#include "speedups.h"
#include <float.h>
#include <math.h>

#define BLOCK 128 /* values that are widened at once, so that one loop over doubles serves every pair of types */

/* The loops are bound by arithmetic, so wider registers pay. The loader picks the version. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default")))
#define INLINED inline __attribute__((always_inline))
#else
#define ALSO_FOR_AVX2
#define INLINED inline
#endif

typedef struct {
    const char *data;
    Py_ssize_t size, itemsize;
} Floats;

typedef struct {
    Floats actual, expected, excess;
    double rtol, atol, floor_rtol, floor_atol;
} Pair;

typedef struct {
    double actual[BLOCK], expected[BLOCK], excess[BLOCK];
} Block;

#define PAIR_FORMAT "(y#ny#ny#)(dd)(dd)"
#define PAIR_FIELDS(p) &p.actual.data, &p.actual.size, &p.actual.itemsize, &p.expected.data, &p.expected.size, \
    &p.expected.itemsize, &p.excess.data, &p.excess.size, &p.rtol, &p.atol, &p.floor_rtol, &p.floor_atol

static Py_ssize_t count_of(Floats floats) {
    int is_known = floats.itemsize == 2 || floats.itemsize == 4 || floats.itemsize == 8;
    return is_known && floats.size % floats.itemsize == 0 ? floats.size / floats.itemsize : -1;
}

/* Negative if the sizes do not fit together. */
static Py_ssize_t count_pairs(const Pair *pair) {
    Py_ssize_t count = count_of(pair->actual);
    return count == count_of(pair->expected) && (!pair->excess.size || pair->excess.size == 8 * count) ? count : -1;
}

static INLINED float half_at(const char *data) {
    uint16_t half;
    memcpy(&half, data, 2);
    /* A subnormal gets the leading 1 of the least normal number, which is then taken off again. */
    uint32_t exponent = half & 0x7C00, bits = ((uint32_t)(half & 0x7FFF) << 13) + (112u << 23);
    bits += (exponent == 0x7C00 ? 112u << 23 : 0) + (exponent ? 0 : 1u << 23);
    uint32_t lead_bits = exponent ? 0 : 113u << 23;
    float value, lead;
    memcpy(&value, &bits, 4);
    memcpy(&lead, &lead_bits, 4);
    value -= lead;
    memcpy(&bits, &value, 4);
    bits |= (uint32_t)(half & 0x8000) << 16;
    memcpy(&value, &bits, 4);
    return value;
}

static INLINED void widen(double *restrict out, Floats floats, Py_ssize_t first, Py_ssize_t count) {
    const char *restrict data = floats.data + first * floats.itemsize;
    if (floats.itemsize == 8) memcpy(out, data, 8 * count);
    else if (floats.itemsize == 2)
        for (Py_ssize_t i = 0; i < count; i++) out[i] = half_at(data + 2 * i);
    else
        for (Py_ssize_t i = 0; i < count; i++) {
            float value;
            memcpy(&value, data + 4 * i, 4);
            out[i] = value;
        }
}

static INLINED void load(Block *block, const Pair *pair, Py_ssize_t first, Py_ssize_t count) {
    widen(block->actual, pair->actual, first, count);
    widen(block->expected, pair->expected, first, count);
    if (pair->excess.size) memcpy(block->excess, pair->excess.data + 8 * first, 8 * count);
    else
        for (Py_ssize_t i = 0; i < count; i++) block->excess[i] = fabs(block->actual[i] - block->expected[i]);
}

enum { DISTANCE, RELATIVE, BEYOND, BEYOND_FLOOR, PRODUCTS, ACTUAL_SQUARES, EXPECTED_SQUARES, FIGURES };
#define LARGER(x, y) ((x) > (y) ? (x) : (y))

/* Each place in a block has figures of its own until the end. A compiler may then use vector registers. */
ALSO_FOR_AVX2 static void measure(const Pair *pair, Py_ssize_t total, char *restrict wrong, double *figures) {
    const double rtol = pair->rtol, atol = pair->atol, floor_rtol = pair->floor_rtol, floor_atol = pair->floor_atol;
    double by_place[FIGURES][BLOCK] = {{0}};
    Block block;
    for (Py_ssize_t first = 0; first < total; first += BLOCK) {
        Py_ssize_t count = total - first < BLOCK ? total - first : BLOCK;
        load(&block, pair, first, count);
        for (Py_ssize_t i = 0; i < count; i++) {
            double a = block.actual[i], g = block.expected[i], size = fabs(g), distance = fabs(a - g);
            double beyond = block.excess[i] - (size * rtol + atol), relative = distance / size;
            double beyond_floor = block.excess[i] - (size * floor_rtol + floor_atol);
            block.excess[i] = beyond;
            /* An infinite ratio becomes NaN, which is never the larger one. */
            by_place[RELATIVE][i] = LARGER(relative + (relative - relative), by_place[RELATIVE][i]);
            by_place[DISTANCE][i] = LARGER(distance, by_place[DISTANCE][i]);
            by_place[BEYOND][i] = LARGER(beyond, by_place[BEYOND][i]);
            by_place[BEYOND_FLOOR][i] = LARGER(-beyond < beyond_floor ? -beyond : beyond_floor, by_place[BEYOND_FLOOR][i]);
            by_place[PRODUCTS][i] += a * g;
            by_place[ACTUAL_SQUARES][i] += a * a;
            by_place[EXPECTED_SQUARES][i] += g * g;
        }
        for (Py_ssize_t i = 0; i < count; i++) wrong[first + i] = (char)(int)(block.excess[i] > 0 ? 1.0 : 0.0);
    }
    for (int figure = 0; figure < FIGURES; figure++)
        for (int i = 0; i < BLOCK; i++)
            figures[figure] = figure < PRODUCTS ? LARGER(by_place[figure][i], figures[figure])
                                                : figures[figure] + by_place[figure][i];
}

static PyObject *error_figures(PyObject *module, PyObject *args) {
    Pair pair;
    if (!PyArg_ParseTuple(args, PAIR_FORMAT, PAIR_FIELDS(pair))) return NULL;
    Py_ssize_t count = count_pairs(&pair);
    if (count < 0) return value_error("impossible size");
    char *wrong = calloc(count + 1, 1);
    if (!wrong) return PyErr_NoMemory();
    double f[FIGURES] = {0};
    Py_BEGIN_ALLOW_THREADS
    measure(&pair, count, wrong, f);
    Py_END_ALLOW_THREADS
    PyObject *result = Py_BuildValue("y#ddddddd", wrong, count, f[0], f[1], f[2], f[3], f[4], f[5], f[6]);
    free(wrong);
    return result;
}

#define SUMS 5

static INLINED double dot(const double *left, const double *right, Py_ssize_t count) {
    double lanes[8] = {0};
    for (Py_ssize_t i = 0; i < count; i += 8)
        for (int lane = 0; lane < 8; lane++) lanes[lane] += left[i + lane] * right[i + lane];
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

static INLINED double only_if(double value, int64_t all_bits_or_none) {
    int64_t bits;
    memcpy(&bits, &value, 8);
    bits &= all_bits_or_none;
    memcpy(&value, &bits, 8);
    return value;
}

ALSO_FOR_AVX2 static void add_sums(const Pair *pair, Py_ssize_t first, Py_ssize_t count, double lost_share,
                                   char *restrict marks, double *sums) {
    const double rtol = pair->rtol, atol = pair->atol, floor_rtol = pair->floor_rtol, floor_atol = pair->floor_atol;
    double errors[BLOCK], goldens[BLOCK], ones[BLOCK];
    int64_t wide_marks[BLOCK];
    Block block;
    load(&block, pair, first, count);
    for (Py_ssize_t i = 0; i < count; i++) {
        double g = block.expected[i], size = fabs(g), excess = block.excess[i], allowed = size * rtol + atol;
        int64_t passes = -(int64_t)(excess <= allowed) & -(int64_t)(size <= DBL_MAX);
        int64_t is_lost = -(int64_t)(excess >= lost_share * size) & -(int64_t)(size > 0);
        double one = 1 / allowed;
        errors[i] = only_if((block.actual[i] - g) * one, passes & ~is_lost);
        goldens[i] = only_if(g * one, passes & ~is_lost);
        ones[i] = only_if(one, passes & ~is_lost);
        wide_marks[i] = passes & -(int64_t)(excess > size * floor_rtol + floor_atol) & (1 - is_lost);
    }
    for (Py_ssize_t i = 0; i < count; i++) marks[first + i] = (char)wide_marks[i];
    for (Py_ssize_t i = count; i % 8; i++) errors[i] = goldens[i] = ones[i] = 0;
    sums[0] += dot(errors, errors, count);
    sums[1] += dot(errors, goldens, count);
    sums[2] += dot(goldens, goldens, count);
    sums[3] += dot(errors, ones, count);
    sums[4] += dot(ones, ones, count);
}

static PyObject *error_sums(PyObject *module, PyObject *args) {
    Pair pair;
    const char *lengths;
    Py_ssize_t lengths_size, first = 0;
    double lost_share;
    if (!PyArg_ParseTuple(args, PAIR_FORMAT "y#d", PAIR_FIELDS(pair), &lengths, &lengths_size, &lost_share))
        return NULL;
    Py_ssize_t count = count_pairs(&pair), parts = lengths_size / 8;
    if (count < 0 || lengths_size % 8) return value_error("impossible size");
    double *sums = calloc(SUMS * lengths_size + count + 1, 1);
    if (!sums) return PyErr_NoMemory();
    char *marks = (char *)(sums + SUMS * parts);
    int sound = 1;
    Py_BEGIN_ALLOW_THREADS
    for (Py_ssize_t part = 0; sound && part < parts; part++) {
        int64_t length;
        memcpy(&length, lengths + 8 * part, 8);
        sound = length >= 0 && length <= count - first;
        for (Py_ssize_t some; sound && length; first += some, length -= some) {
            some = length < BLOCK ? (Py_ssize_t)length : BLOCK;
            add_sums(&pair, first, some, lost_share, marks, sums + SUMS * part);
        }
    }
    Py_END_ALLOW_THREADS
    PyObject *result = sound && first == count
                           ? Py_BuildValue("y#y#", marks, count, (const char *)sums, SUMS * lengths_size)
                           : value_error("the parts do not add up");
    free(sums);
    return result;
}

#define MOST_STEPS(BITS) \
    ALSO_FOR_AVX2 static uint64_t most_steps_##BITS(const char *actual, const char *expected, Py_ssize_t size) { \
        uint##BITS##_t most = 0, sign = (uint##BITS##_t)1 << (BITS - 1); \
        for (Py_ssize_t i = 0; i < size / (BITS / 8); i++) { \
            uint##BITS##_t a, g; \
            memcpy(&a, actual + i * sizeof a, sizeof a); \
            memcpy(&g, expected + i * sizeof g, sizeof g); \
            a = a & sign ? -a : a | sign, g = g & sign ? -g : g | sign; \
            uint##BITS##_t steps = (a > g ? a : g) - (a > g ? g : a); \
            most = steps > most ? steps : most; \
        } \
        return most; \
    }
MOST_STEPS(16)
MOST_STEPS(32)
MOST_STEPS(64)

static PyObject *most_steps(PyObject *module, PyObject *args) {
    Floats actual;
    const char *expected;
    Py_ssize_t expected_size;
    if (!PyArg_ParseTuple(args, "y#y#n", &actual.data, &actual.size, &expected, &expected_size, &actual.itemsize))
        return NULL;
    if (count_of(actual) < 0 || actual.size != expected_size) return value_error("impossible size");
    uint64_t most;
    Py_BEGIN_ALLOW_THREADS
    most = actual.itemsize == 2   ? most_steps_16(actual.data, expected, actual.size)
           : actual.itemsize == 4 ? most_steps_32(actual.data, expected, actual.size)
                                  : most_steps_64(actual.data, expected, actual.size);
    Py_END_ALLOW_THREADS
    return PyLong_FromUnsignedLongLong(most);
}

PyMethodDef errors_methods[] = {{"error_figures", error_figures, METH_VARARGS, NULL},
                                {"error_sums", error_sums, METH_VARARGS, NULL},
                                {"most_steps", most_steps, METH_VARARGS, NULL},
                                {NULL}};
