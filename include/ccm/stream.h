/* Streams: pipes and Unix sockets that tasks read and write. */
#ifndef CCM_STREAM_H
#define CCM_STREAM_H

#include <lua.h>
#include <uv.h>

/* Pushes a stream, and returns its pipe for the caller to open, accept or give to a child. */
uv_pipe_t *ccm_stream_new(lua_State *L);

#endif
