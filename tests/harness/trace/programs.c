/* Small programs with known counts, in portable C. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* Exactly `count` FLOPs. */
void add(int count) {
    volatile double sum = 0;
    for (int step = 0; step < count; step++) sum += 1.5;
}

/* Threads. */

static void *add_on_thread(void *count) {
    add((int)(intptr_t)count);
    return NULL;
}

/* Returns how many threads could be started. */
int add_on_threads(int threads, int count) {
    pthread_t handles[256];
    int started = 0;
    while (started < threads &&
           !pthread_create(&handles[started], NULL, add_on_thread, (void *)(intptr_t)count))
        started++;
    for (int thread = 0; thread < started; thread++) pthread_join(handles[thread], NULL);
    return started;
}

/* A worker that waits for orders without any system call, as an OpenMP pool may. */
static _Atomic int order;

void spin_for_orders(void) {
    for (int count; (count = order) >= 0;) {
        if (!count) continue;
        add(count);
        order = 0;
    }
    order = 0;
}

void give_order(int count) {
    order = count;
    while (order) sched_yield();
}

/* Through libc, which keeps its own signals open, or behind its back. */
void block_signals(int behind_libc) {
    sigset_t all;
    memset(&all, 0xFF, sizeof all);
    if (behind_libc) syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof(uint64_t));
    else pthread_sigmask(SIG_SETMASK, &all, NULL);
}

/* Calls that a signal would cut short. Returns 0 if this one ran to its timeout. */
int sleep_in(const char *call, int milliseconds) {
    struct timespec span = {0, milliseconds * 1000000L};
    struct timeval short_span = {0, milliseconds * 1000L};
    struct epoll_event event;
    sigset_t awaited;
    int word = 0;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGURG);
    if (!strcmp(call, "nanosleep")) return nanosleep(&span, NULL);
    if (!strcmp(call, "poll")) return poll(NULL, 0, milliseconds);
    if (!strcmp(call, "select")) return select(0, NULL, NULL, NULL, &short_span);
    if (!strcmp(call, "sigtimedwait")) return sigtimedwait(&awaited, NULL, &span) == -1 ? errno - EAGAIN : -1;
    if (!strcmp(call, "futex"))
        return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &span) ? errno - ETIMEDOUT : -1;
    int file = epoll_create1(0), result = epoll_wait(file, &event, 1, milliseconds);
    close(file);
    return result;
}

/* Sleeps where no signal wakes it, until a byte can be read from `file`. */
static int await_byte(void *file) {
    char byte;
    return read((int)(intptr_t)file, &byte, 1) != 1;
}

void sleep_deeply(int file) {
    static char stack[1 << 16];
    clone(await_byte, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, (void *)(intptr_t)file);
}

/* Jumps. */

static sigjmp_buf landing;

static __attribute__((noinline)) void dive(int depth) {
    add(1);
    if (!depth) siglongjmp(landing, 1);
    dive(depth - 1);
    add(1000);
}

/* depth + 11 FLOPs. */
void jump_out(int depth) {
    if (!sigsetjmp(landing, 0)) dive(depth);
    add(10);
}

static ucontext_t caller, coroutine;

static void take_turns(void) {
    for (;;) {
        add(2);
        swapcontext(&coroutine, &caller);
    }
}

/* 3 FLOPs a turn. */
void switch_stacks(int turns) {
    static char stack[1 << 16];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, take_turns, 0);
    while (turns--) {
        swapcontext(&caller, &coroutine);
        add(1);
    }
}

int stack_depth(void) {
    void *frames[512];
    return backtrace(frames, 512);
}

/* Signals. Each handler does 100 FLOPs. */

_Atomic int signals_handled;
static char *guarded;

static void on_plain(int number) {
    add(100);
    signals_handled++;
    if (number == SIGUSR2) raise(SIGUSR1);
}

static void on_leaving(int number) {
    on_plain(number);
    siglongjmp(landing, 1);
}

static void on_fault(int number) {
    on_plain(number);
    mprotect(guarded, 1, PROT_READ | PROT_WRITE);
}

static void handle(int number, void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigaction(number, &action, NULL);
}

void install_handler(int number, int on_own_stack) {
    static char stack[1 << 17];
    if (on_own_stack) sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle(number, on_plain, SA_RESTART | (on_own_stack ? SA_ONSTACK : 0));
}

int handler_is_ours(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    return action.sa_handler == on_plain && !(action.sa_flags & SA_SIGINFO);
}

/* 110 FLOPs. */
void jump_out_of_handler(int on_own_stack) {
    install_handler(SIGUSR1, on_own_stack);
    handle(SIGUSR1, on_leaving, on_own_stack ? SA_ONSTACK : 0);
    if (!sigsetjmp(landing, 1)) raise(SIGUSR1);
    add(10);
}

/* 110 FLOPs. */
void call_null(void) {
    void (*volatile nothing)(void) = NULL;
    handle(SIGSEGV, on_leaving, SA_RESETHAND);
    if (!sigsetjmp(landing, 1)) nothing();
    add(10);
}

/* 100 FLOPs; returns 7. */
int touch_guarded_page(void) {
    guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault, SA_RESETHAND);
    *(volatile char *)guarded = 7;
    return *(volatile char *)guarded;
}

void set_timer(int microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

/* Waits inside a handler until a byte can be read from `file`. */
static int awaited_file;

static void on_waiting(int number) {
    (void)number;
    signals_handled++;
    poll(&(struct pollfd){awaited_file, POLLIN, 0}, 1, -1);
}

void wait_in_handler(int file) {
    awaited_file = file;
    handle(SIGUSR1, on_waiting, 0);
    raise(SIGUSR1);
}

/* Restricts this process as a hardened host would: mprotect may not make memory writable and executable. */
int forbid_writable_code(int fatal) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, fatal ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
           prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter);
}

/* Libraries. */

int call_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    int result = ((int (*)(void))dlsym(library, "work"))();
    dlclose(library);
    return result;
}

void sync_code(char *start, int size) { __builtin___clear_cache(start, start + size); }
