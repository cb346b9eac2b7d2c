/* All that the server asks of a collector. on_windrow.c provides it, and on_boehm.c provides it
 * again so that the two can be compared. Roots are conservative and nothing moves. */
#ifndef KV_COLLECTOR_H
#define KV_COLLECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

#ifdef KV_ON_BOEHM
#include <gc.h>
#define TYPE(name, ...) enum { name }
#define NEW(type, size) GC_MALLOC(size)
#define NEW_BYTES(size) GC_MALLOC_ATOMIC(size)
#define SET(location, value) ((location) = (value))
#else
#include <windrow.h>
extern wr_thread *loop_thread;
#define TYPE WR_TYPE
#define NEW(type, size) wr_alloc_sized(loop_thread, &(type), size)
#define NEW_BYTES(size) wr_alloc_bytes_uninit(loop_thread, size)
#define SET(location, value) WR_SET(loop_thread, location, value)
#endif

/* Returns false after printing why. */
bool collector_start(uv_loop_t *loop);

/* The first comes before the loop's handles are closed, and the second after. */
void collector_leave_loop(void);
void collector_end(void);

uint64_t collector_cycles(void);
uint64_t collector_bytes_used(void);

/* Keeps `object` alive for a libuv handle that lies inside it. Takes over the handle's data. */
bool collector_keep(void *handle, void *object);
void collector_release(void *handle);

/* uv_write of one or two buffers, which stay alive until collector_written is called. */
int collector_write(uv_stream_t *stream, const uv_buf_t buffers[], unsigned count);

/* The server defines this one. */
void collector_written(uv_stream_t *stream, int status);

#endif
