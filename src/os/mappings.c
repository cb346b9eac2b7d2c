/* Each line of /proc/self/maps starts "LOW-HIGH ", in hexadecimal, and the lines are in order. */
#include "os/mappings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/memory.h"

struct maps_line {
    uintptr_t bounds[2];
    size_t field; /* the bound being read, or 2 for the rest of the line */
};

/* Returns true as the second bound is completed. */
static bool maps_line_take(struct maps_line *line, char letter) {
    if (letter == '\n') {
        *line = (struct maps_line){0};
    } else if (line->field < COUNT_OF(line->bounds)) {
        if (letter == '-' || letter == ' ') {
            return ++line->field == COUNT_OF(line->bounds);
        }
        const int digit = letter <= '9' ? letter - '0' : letter - 'a' + 10;
        line->bounds[line->field] = line->bounds[line->field] << 4 | (uintptr_t)digit;
    }
    return false;
}

static struct os_range maps_search(int file, uintptr_t address) {
    char text[1024];
    struct maps_line line = {0};
    for (ssize_t length = 0; (length = read(file, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            if (maps_line_take(&line, text[i]) && address < line.bounds[1]) {
                const bool holds = line.bounds[0] <= address;
                return (struct os_range){holds ? line.bounds[0] : 0, holds ? line.bounds[1] : 0};
            }
        }
    }
    return (struct os_range){0, 0};
}

struct os_range os_mapping_around(uintptr_t address) {
    const int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return (struct os_range){0, 0};
    }
    const struct os_range mapping = maps_search(file, address);
    close(file);
    return mapping;
}
