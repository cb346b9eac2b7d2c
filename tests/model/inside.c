/* The one place where the model reaches past the public API. */
#include "collect/heap.h"
#include "model/model.h"

void model_employ_every_helper(wr_heap *heap) {
    heap->helpers.bytes_each = 1;
}
