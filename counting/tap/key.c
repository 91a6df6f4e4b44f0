/* A key is a run of items, each a header word (kind, and a number above it) and the words that follow.
   Equal calls give equal words, so they are hashed and compared without making a Python object. */
#include "tap.h"

enum { ITEM_OBJECT, ITEM_INTEGER, ITEM_REAL, ITEM_TEXT, ITEM_TUPLE, ITEM_OPERAND };

#define KIND(header) ((header) & 0xff)
#define NUMBER(header) ((header) >> 8)
#define HEADER(kind, number) ((uint64_t)(kind) | (uint64_t)(number) << 8)
#define NDIM(header) (NUMBER(header) & 0xff)
#define HOLDS_FLOATS(header) (NUMBER(header) >> 8 & 1)
#define ALIAS(header) (NUMBER(header) >> 9)
#define WORDS_FOR(bytes) (((bytes) + 7) / 8)

_Static_assert(sizeof(npy_intp) == sizeof(uint64_t), "shapes are copied as words");

PyTypeObject *ArrayType;

int key_setup(void) {
    static PyStructSequence_Field fields[] = {
        {"type", NULL}, {"shape", NULL}, {"strides", NULL}, {"alias", NULL}, {"holds_floats", NULL}, {0},
    };
    static PyStructSequence_Desc array = {"flopcal.counting.tap._tap.Array", NULL, fields, 5};
    return (ArrayType = PyStructSequence_NewType(&array)) ? 0 : -1;
}

void key_init(Key *key) {
    key->words = key->inline_words;
    key->size = 0;
    key->capacity = KEY_INLINE_WORDS;
    key->failed = false;
}

void key_free(Key *key) {
    if (key->words != key->inline_words) PyMem_Free(key->words);
}

static NOINLINE bool grow(Key *key, size_t needed) {
    uint64_t *words = PyMem_Malloc(2 * needed * sizeof *words);
    if (!words) return !(key->failed = true);
    memcpy(words, key->words, key->size * sizeof *words);
    key_free(key);
    key->words = words;
    key->capacity = 2 * needed;
    return true;
}

static inline uint64_t *reserve(Key *key, size_t count) {
    if (key->size + count > key->capacity && !grow(key, key->size + count)) return NULL;
    key->size += count;
    return key->words + key->size - count;
}

static void key_pair(Key *key, int kind, uint64_t value) {
    uint64_t *words = reserve(key, 2);
    if (!words) return;
    words[0] = HEADER(kind, 0);
    words[1] = value;
}

void key_words(Key *key, const void *source, size_t count) {
    uint64_t *words = reserve(key, count);
    if (words) memcpy(words, source, count * sizeof *words);
}

/* Compared by identity, and borrowed until a ledger keeps the key. NULL reads back as None. */
void key_object(Key *key, PyObject *object) { key_pair(key, ITEM_OBJECT, (uintptr_t)(object ? object : Py_None)); }
void key_integer(Key *key, int64_t value) { key_pair(key, ITEM_INTEGER, (uint64_t)value); }
void key_real(Key *key, uint64_t bits) { key_pair(key, ITEM_REAL, bits); }

/* Takes str or bytes. Anything else reads back as None. */
void key_text(Key *key, PyObject *text) {
    Py_ssize_t length = 0;
    char *bytes = NULL;
    if (text && PyUnicode_Check(text)) bytes = (char *)PyUnicode_AsUTF8AndSize(text, &length);
    if (text && PyBytes_Check(text)) PyBytes_AsStringAndSize(text, &bytes, &length);
    if (!bytes) {
        forgive_error();
        key_object(key, NULL);
        return;
    }
    uint64_t *words = reserve(key, 1 + WORDS_FOR(length));
    if (!words) return;
    words[WORDS_FOR(length)] = 0;
    words[0] = HEADER(ITEM_TEXT, length);
    memcpy(words + 1, bytes, length);
}

void key_operand(Key *key, const Operand *operand) {
    int ndim = operand->ndim;
    uint64_t *words = reserve(key, 2 + 2 * ndim);
    if (!words) return;
    words[0] = HEADER(ITEM_OPERAND, ndim | operand->holds_floats << 8 | operand->alias << 9);
    words[1] = (uintptr_t)operand->type;
    for (int axis = 0; axis < ndim; axis++) {
        words[2 + axis] = operand->shape[axis];
        words[2 + ndim + axis] = operand->strides[axis];
    }
}

/* The next `count` items form a tuple. Returns its position, for key_grow_tuple. */
size_t key_tuple(Key *key, size_t count) {
    uint64_t *words = reserve(key, 1);
    if (words) words[0] = HEADER(ITEM_TUPLE, count);
    return key->size - 1;
}

void key_grow_tuple(Key *key, size_t position) {
    if (!key->failed) key->words[position] += HEADER(0, 1);
}

static size_t item_words(uint64_t header) {
    switch (KIND(header)) {
    case ITEM_TUPLE: return 1;
    case ITEM_TEXT: return 1 + WORDS_FOR(NUMBER(header));
    case ITEM_OPERAND: return 2 + 2 * NDIM(header);
    default: return 2;
    }
}

void key_each_object(const uint64_t *words, size_t size, void (*visit)(PyObject *)) {
    for (size_t at = 0; at < size; at += item_words(words[at]))
        if (KIND(words[at]) == ITEM_OBJECT || KIND(words[at]) == ITEM_OPERAND) visit((PyObject *)words[at + 1]);
}

static PyObject *decode_operand(const uint64_t *item) {
    int ndim = NDIM(item[0]);
    const npy_intp *shape = (const npy_intp *)(item + 2);
    return PyObject_CallFunction((PyObject *)ArrayType, "((ONNiN))", (PyObject *)item[1],
                                 PyArray_IntTupleFromIntp(ndim, shape), PyArray_IntTupleFromIntp(ndim, shape + ndim),
                                 (int)ALIAS(item[0]), PyBool_FromLong(HOLDS_FLOATS(item[0])));
}

static PyObject *decode_item(const uint64_t **cursor) {
    const uint64_t *item = *cursor;
    *cursor += item_words(item[0]);
    switch (KIND(item[0])) {
    case ITEM_OBJECT: return Py_NewRef((PyObject *)item[1]);
    case ITEM_INTEGER: return PyLong_FromLongLong((int64_t)item[1]);
    case ITEM_REAL: return PyFloat_FromDouble(((union { uint64_t bits; double value; }){item[1]}).value);
    case ITEM_TEXT: return PyUnicode_DecodeUTF8((const char *)(item + 1), NUMBER(item[0]), "replace");
    case ITEM_OPERAND: return decode_operand(item);
    }
    PyObject *tuple = PyTuple_New(NUMBER(item[0]));
    for (size_t i = 0; tuple && i < NUMBER(item[0]); i++) {
        PyObject *member = decode_item(cursor);
        if (member)
            PyTuple_SET_ITEM(tuple, i, member);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* A list of the key's items. */
PyObject *key_decode(const uint64_t *words, size_t size) {
    PyObject *items = PyList_New(0);
    for (const uint64_t *cursor = words; items && cursor < words + size;) {
        PyObject *item = decode_item(&cursor);
        if (!item || PyList_Append(items, item) < 0) Py_CLEAR(items);
        Py_XDECREF(item);
    }
    return items;
}
