#include "procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TASKS "/proc/self/task"

int procfs_thread_count(void) {
    struct stat folder;
    return stat(TASKS, &folder) == 0 ? (int)folder.st_nlink - 2 : -1;
}

bool procfs_each_thread(void (*visit)(int thread)) {
    long folder = SYSCALL(SYS_openat, AT_FDCWD, TASKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC), size;
    if (folder < 0) return false;
    _Alignas(struct dirent64) char entries[4096];
    while ((size = SYSCALL(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            int thread = atoi(((struct dirent64 *)(entries + at))->d_name);
            if (thread > 0) visit(thread);
        }
    }
    SYSCALL(SYS_close, folder);
    return size == 0;
}

bool procfs_read_sleep(int thread, struct sleep *sleep) {
    char text[256];
    sleep->pc = 0;
    snprintf(text, sizeof text, TASKS "/%d/syscall", thread);
    long file = SYSCALL(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    long size = SYSCALL(SYS_read, file, text, sizeof text - 1);
    SYSCALL(SYS_close, file);
    if (size <= 0 || text[0] < '0' || text[0] > '9') return false; /* "running", or -1 for a page fault */
    text[size] = '\0';

    char *rest;
    sleep->call.number = strtol(text, &rest, 10);
    for (size_t index = 0; index < COUNT_OF(sleep->call.arguments); index++)
        sleep->call.arguments[index] = (long)strtoul(rest, &rest, 16);
    sleep->sp = strtoul(rest, &rest, 16);
    sleep->pc = strtoul(rest, &rest, 16);
    return true;
}
