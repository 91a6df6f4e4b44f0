/* The system calls of an empty perf block, and nothing else: the baseline of perf_overhead.py. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void list_threads(void)
{
    char entries[8192];
    struct stat status;
    syscall(SYS_gettid);
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fstat(folder, &status);
    while (syscall(SYS_getdents64, folder, entries, sizeof entries) > 0)
        continue;
    fstat(folder, &status);
    close(folder);
}

/* Returns how many opens and reads failed. */
int empty_block(int threads, const int *tids, int type, int events, const uint64_t *configs)
{
    struct perf_event_attr attr = {
        .size = PERF_ATTR_SIZE_VER0,
        .type = type,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int groups[threads][events], failures = 0;
    uint64_t reading[3 + events];
    siginfo_t child;
    list_threads();
    for (int thread = 0; thread < threads; thread++) {
        for (int event = 0; event < events; event++) {
            attr.config = configs[event];
            attr.disabled = event == 0;
            int leader = event ? groups[thread][0] : -1;
            groups[thread][event] =
                syscall(SYS_perf_event_open, &attr, tids[thread], -1, leader, PERF_FLAG_FD_CLOEXEC);
            failures += groups[thread][event] < 0;
        }
    }
    list_threads();
    for (int thread = 0; thread < threads; thread++)
        ioctl(groups[thread][0], PERF_EVENT_IOC_ENABLE, 0);
    waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
    for (int turn = 0; turn < 2 * threads; turn++)
        failures += read(groups[turn % threads][0], reading, sizeof reading) < 0;
    for (int thread = 0; thread < threads; thread++)
        ioctl(groups[thread][0], PERF_EVENT_IOC_DISABLE, 0);
    for (int thread = 0; thread < threads; thread++)
        for (int event = events - 1; event >= 0; event--)
            close(groups[thread][event]);
    return failures;
}
