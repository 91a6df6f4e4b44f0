/* What would stop this process from being traced, found out without harming it. */
#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "arch.h"
#include "procfs.h"

/* A seccomp filter may kill instead of refusing, so a child tries first. It is made behind libc's back and
   sends no signal when it ends, so the program notices nothing. */
static bool executable_memory_is_fatal(void) {
    if (SYSCALL(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_FILTER) return false;
    long child = SYSCALL(SYS_clone, 0);
    if (child == 0) {
        uint64_t everything = UINT64_MAX;
        SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &everything, NULL, sizeof everything);
        SYSCALL(SYS_prctl, PR_SET_DUMPABLE, 0);
        long page = SYSCALL(SYS_mmap, NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        SYSCALL(SYS_mprotect, page, 1, PROT_READ | PROT_WRITE | PROT_EXEC);
        SYSCALL(SYS_exit_group, 0);
    }
    int status = 0;
    while (child > 0 && SYSCALL(SYS_wait4, child, &status, __WCLONE) == -EINTR) {}
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

const char *trace_obstacle(void) {
    if (!procfs_is_ours()) return "/proc does not show this process, so its threads cannot be found";
    if (executable_memory_is_fatal())
        return "a seccomp filter forbids memory that is writable and executable";
    return arch_obstacle();
}
