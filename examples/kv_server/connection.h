/* One client's connection: its requests and their responses. */
#ifndef KV_CONNECTION_H
#define KV_CONNECTION_H

#include <uv.h>

/* A uv_connection_cb, for a listener whose data is the store. */
void connection_accept(uv_stream_t *listener, int status);

#endif
