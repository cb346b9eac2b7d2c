/* What reports say of the process and its threads, and the signal that asks for them. */
#ifndef WINDROW_OS_PROCESS_H
#define WINDROW_OS_PROCESS_H

#include "os/compiler.h"

INTERNAL int os_process_id(void);
INTERNAL const char *os_process_name(void);

/* Bytes in memory, and those of them that no file backs. Both are 0 if the kernel does not say. */
struct os_process_memory {
    uint64_t resident, anonymous;
};

INTERNAL struct os_process_memory os_process_memory(void);

/* The nanoseconds for which a thread of this process has run, given its os_thread_id. If the kernel
 * does not say, a number that always grows. */
INTERNAL uint64_t os_thread_cpu_time(int id);

/* Whether it is running or waiting only for a CPU. False if the kernel does not say. */
INTERNAL bool os_thread_is_runnable(int id);

/* Whether it is asleep in a call that no lock uses, such as a write. False if there is no telling.
 */
INTERNAL bool os_thread_awaits_no_lock(int id);

/* Whether the kernel still counts it among the process's threads. False if it does not say. */
INTERNAL bool os_thread_exists(int id);

struct os_thread_name {
    char text[16];
};

/* The calling thread's. */
INTERNAL struct os_thread_name os_thread_name(void);

/* Stores the return addresses on the calling thread's stack, innermost first, and returns how many.
 * The first call may load a library; later ones allocate nothing, but may take the loader's lock.
 * Gives 0 where libc has no unwinder. */
INTERNAL size_t os_backtrace(void **frames, size_t most);

/* From now on the signal only adds to its count and rings the bell, on which threads may sleep.
 * Needs a number below 32. */
INTERNAL void os_count_signal(int number);
INTERNAL uint32_t os_signal_count(int number);
INTERNAL _Atomic uint32_t os_signal_bell;

/* Sleeps while the bell is at `seen`. May return early. */
INTERNAL void os_await_bell(uint32_t seen);

/* Lets the calling thread take the signal, in case all the others block it. */
INTERNAL void os_accept_signal(int number);

#endif
