/* ELF symbol tables. The file may have been replaced since it was loaded, so nothing in it is
 * trusted. */
#include "os/symbols.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void os_symbols_release(struct os_symbols *symbols) {
    if (symbols->image) {
        munmap((void *)(uintptr_t)symbols->image, symbols->image_size);
    }
    *symbols = (struct os_symbols){0};
}

static void symbols_map(struct os_symbols *symbols, const char *path) {
    const int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        symbols->image_size = (size_t)lseek(file, 0, SEEK_END);
        const void *const image = mmap(NULL, symbols->image_size, PROT_READ, MAP_PRIVATE, file, 0);
        symbols->image = image == MAP_FAILED ? NULL : image;
        syscall(SYS_close, file);
    }
}

struct symbols_search {
    struct os_symbols *symbols;
    uintptr_t address;
};

static void symbols_try_segment(void *data, const struct os_segment *segment, const char *path) {
    const struct symbols_search *const search = data;
    struct os_symbols *const symbols = search->symbols;
    if (os_range_holds(segment->range, search->address)) {
        const char *const slash = strrchr(path, '/');
        os_symbols_release(symbols);
        symbols->segment = *segment;
        (void)snprintf(symbols->module, sizeof symbols->module, "%s", slash ? slash + 1 : path);
        symbols_map(symbols, path);
    }
}

/* `size` bytes of the file, or NULL if it is too short. */
static const void *symbols_part(const struct os_symbols *symbols, size_t offset, size_t size) {
    return symbols->image && size <= excess(symbols->image_size, offset) && size > 0
               ? symbols->image + offset
               : NULL;
}

/* Narrows the span to the symbol that holds `address`, or to the gap that does. */
static void symbols_search_table(struct os_symbols *symbols, const Elf64_Shdr *table,
                                 const Elf64_Shdr *strings, uintptr_t address) {
    const Elf64_Sym *const entries = symbols_part(symbols, table->sh_offset, table->sh_size);
    const char *const names = symbols_part(symbols, strings->sh_offset, strings->sh_size);
    if (!entries || !names || names[strings->sh_size - 1] != '\0') {
        return;
    }
    for (size_t i = 0; i < table->sh_size / sizeof *entries && !symbols->name; i++) {
        const uintptr_t low = symbols->segment.bias + entries[i].st_value;
        const uintptr_t high = low + entries[i].st_size;
        const unsigned type = ELF64_ST_TYPE(entries[i].st_info);
        if ((type != STT_OBJECT && type != STT_FUNC) || entries[i].st_name >= strings->sh_size) {
            continue;
        }
        if (high <= address) {
            symbols->span.low = greatest(symbols->span.low, high);
        } else if (low > address) {
            symbols->span.high = least(symbols->span.high, low);
        } else {
            symbols->span = (struct os_range){low, high};
            symbols->name = names + entries[i].st_name;
        }
    }
}

static void symbols_search_file(struct os_symbols *symbols, uintptr_t address) {
    const Elf64_Ehdr *const header = symbols_part(symbols, 0, sizeof *header);
    const Elf64_Shdr *const sections =
        header ? symbols_part(symbols, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    symbols->span = symbols->segment.range;
    symbols->name = NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if ((sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM) &&
            sections[i].sh_link < header->e_shnum) {
            symbols_search_table(symbols, &sections[i], &sections[sections[i].sh_link], address);
        }
    }
}

const char *os_symbol_at(struct os_symbols *symbols, uintptr_t address) {
    if (!os_range_holds(symbols->segment.range, address)) {
        os_each_segment(symbols_try_segment, &(struct symbols_search){symbols, address});
    }
    if (!os_range_holds(symbols->segment.range, address)) {
        return NULL;
    }
    if (!os_range_holds(symbols->span, address)) {
        symbols_search_file(symbols, address);
    }
    return symbols->name;
}

void os_name_variable(struct os_symbols *symbols, uintptr_t address, char *text, size_t capacity) {
    const char *const name = os_symbol_at(symbols, address);
    if (name) {
        const size_t within = address - symbols->span.low;
        (void)snprintf(text, capacity, within ? "%s+%zu" : "%s", name, within);
    } else if (os_range_holds(symbols->segment.range, address)) {
        (void)snprintf(text, capacity, "%s+%#zx", symbols->module, address - symbols->segment.bias);
    }
}
