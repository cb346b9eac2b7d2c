/* A libgc client for the tests of `windrow run`. It prints the path of its collector and holds on
 * to as many MiB as its argument says, or exits with 3. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgc/boehm.h"

int main(int count, char **arguments) {
    Dl_info library;
    if (count != 2 || !dladdr(dlsym(RTLD_DEFAULT, "GC_malloc"), &library)) {
        return 2;
    }
    puts(library.dli_fname);
    GC_set_max_heap_size((GC_word)1 << 30);
    void **list = NULL;
    for (long blocks = strtol(arguments[1], NULL, 10) * 1024; blocks > 0; blocks--) {
        void **const block = GC_malloc(1000);
        if (!block) {
            return 3;
        }
        *block = list;
        list = block;
    }
    GC_gcollect();
    GC_reachable_here(list);
    return 0;
}
