/* What Python sees of the loops. build.py hands this file to cffi, so it holds only plain declarations. */

#define PER_ITERATION 12

/* Repeats one instruction PER_ITERATION times in each of `iterations`, which is at least 1. */
typedef struct {
    void (*run)(uint64_t iterations);
    const char *mnemonic;
    const char *role;
    const char *kind;
    int precision; /* bits per element, or BFLOAT16 */
    int width;     /* bits per vector, or one of those below */
    int feature;
} loop;

#define BFLOAT16 1
#define SCALAR 0
#define X87 1
#define SCALABLE 2

const loop *loop_at(size_t index); /* NULL past the last */
bool cpu_has(int feature);
int scalable_bits(void);
