/* The minor collection. */
#ifndef WINDROW_COLLECT_MINOR_H
#define WINDROW_COLLECT_MINOR_H

#include "collect/pause.h"

/* Leaves no young objects, and the remembered set empty. */
INTERNAL void minor_collect(struct pause *pause);

/* The same for a heap without generations, where new objects only need to be counted as old. */
INTERNAL void minor_adopt(wr_heap *heap);

#endif
