/* Making the program's system calls. Neither of these can be called from C. */
#ifndef TRACE_LINUX_H
#define TRACE_LINUX_H

/* Calls the code in x16, from a frame that shows unwinders the program behind it. Takes a `struct spill` on the
   stack, with the program's x30 and pc in `extra`, and destroys x17. */
__attribute__((visibility("hidden"))) void framed_call(void);
__attribute__((visibility("hidden"))) void syscall_and_return(void);

#endif
