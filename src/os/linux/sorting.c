/* glibc's qsort merges into a buffer from malloc, and copies that back with memcpy. Meanwhile some
 * elements are only in the buffer, which no pause scans. But all are in the array whenever it calls
 * the comparator, so that is where a thread that sorts is stopped.
 *
 * The functions that do the work have no symbols. They lie in the same object files as the two that
 * are looked up here, and to mistake a neighbour for one only puts a stop off to the next signal.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "os/linux/syscall.h"
#include "os/loader.h"

#define SORTING_REACH (4 * KIB)

/* A call of memcpy goes through a stub, and those lie before all of libc's functions. */
static struct os_range sorting_code, copying_code, copying_stubs;

#ifdef __GLIBC__
#include <gnu/libc-version.h>

static struct os_range sorting_code_around(uintptr_t address) {
    return address ? (struct os_range){address - SORTING_REACH, address + SORTING_REACH}
                   : (struct os_range){0, 0};
}

/* At load time, because dlsym waits for a dlopen on another thread. Only libc's own handle gets
 * past the stubs and wrappers that stand for its functions elsewhere. */
__attribute__((constructor)) static void sorting_find_code(void) {
    const uintptr_t in_libc = (uintptr_t)gnu_get_libc_version();
    if (os_is_permanent(in_libc)) {
        /* The program is static, and memcpy may lie anywhere in it. */
        sorting_code = sorting_code_around((uintptr_t)qsort_r);
        copying_code = (struct os_range){0, UINTPTR_MAX};
        return;
    }
    const struct os_module_reference libc = os_module_retain(in_libc);
    if (libc.handle) {
        sorting_code = sorting_code_around((uintptr_t)dlsym(libc.handle, "qsort_r"));
        copying_code = sorting_code_around((uintptr_t)dlsym(libc.handle, "memcpy"));
        copying_stubs = (struct os_range){libc.range.low, sorting_code.low};
    }
    os_module_release(&libc);
}
#endif

bool os_is_sorting(const struct os_context *context) {
    const struct syscall_registers registers = syscall_registers_in(context);
    const uintptr_t at = *registers.instruction;
    return os_range_holds(sorting_code, at) ||
           ((os_range_holds(copying_code, at) || os_range_holds(copying_stubs, at)) &&
            os_range_holds(sorting_code, load_foreign(registers.leaf_return)));
}
