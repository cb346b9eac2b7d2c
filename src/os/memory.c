/* Address space and pages on Linux. Nothing here splits a mapping except huge-page advice. */
#include "os/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

size_t os_page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

void *os_map(size_t size) {
    void *const start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void os_unmap(void *start, size_t size) {
    munmap(start, size);
}

bool os_allow_execution(void *start, size_t size) {
    return mprotect(start, size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

bool os_discard(void *start, size_t size) {
    const size_t page = os_page_size();
    const uintptr_t low = round_up((uintptr_t)start, page);
    const uintptr_t high = round_down((uintptr_t)start + size, page);
    return low >= high || madvise((void *)low, high - low, MADV_DONTNEED) == 0;
}

void os_advise_huge_pages(void *start, size_t size, bool wanted) {
    madvise(start, size, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void os_populate(void *start, size_t size) {
    const size_t skew = (uintptr_t)start % os_page_size();
    madvise((char *)start - skew, size + skew, MADV_POPULATE_WRITE);
}

size_t os_resident(const void *start, size_t size) {
    const size_t page = os_page_size();
    unsigned char present[1024];
    size_t resident = 0;
    for (size_t done = 0; done < size; done += sizeof present * page) {
        const size_t length = least(size - done, sizeof present * page);
        if (mincore((void *)((uintptr_t)start + done), length, present) != 0) {
            break;
        }
        for (size_t i = 0; i * page < length; i++) {
            resident += (present[i] & 1U) * page;
        }
    }
    return resident;
}
