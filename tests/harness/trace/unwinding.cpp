/* Programs that need the unwinder. */
#include <pthread.h>
#include <unistd.h>

#include <stdexcept>

namespace {

volatile double sum;
int destroyed, pipe_ends[2];
pthread_t reader;

struct Guard {
    ~Guard() {
        sum = sum + 1;
        destroyed++;
    }
};

__attribute__((noinline)) void dive(int depth) {
    Guard guard;
    if (!depth) throw std::runtime_error("bottom");
    dive(depth - 1);
}

void *read_for_ever(void *) {
    Guard guard;
    char byte;
    while (read(pipe_ends[0], &byte, 1)) {}
    return nullptr;
}

}  // namespace

/* One FLOP for each frame; returns how many were unwound. */
extern "C" int throw_through(int frames) {
    destroyed = 0;
    try {
        dive(frames - 1);
    } catch (const std::runtime_error &) {
        return destroyed;
    }
    return -1;
}

extern "C" void start_reader() {
    destroyed = 0;
    if (!pipe(pipe_ends)) pthread_create(&reader, nullptr, read_for_ever, nullptr);
}

/* Returns how many destructors ran. */
extern "C" int cancel_reader() {
    pthread_cancel(reader);
    pthread_join(reader, nullptr);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
    return destroyed;
}
