/* What the files of native.web share: HTTP and WebSocket, both ways, on libwebsockets. */
#ifndef CCM_NET_WEB_H
#define CCM_NET_WEB_H

#include <lauxlib.h>
#include <libwebsockets.h>
#include <uv.h>

#include "ccm/buffer.h"
#include "ccm/clock.h"
#include "ccm/task.h"

enum { WEB_MAX_FRAME = 1 << 20 };

/* web.c */

/* libwebsockets on the default loop, with one virtual host. It is freed some time after its end. */
typedef struct {
  uv_idle_t turn; /* only ever closed, to wait for a turn of the loop */
  int turns;
  struct lws_context *context;
  struct lws_vhost *vhost;
} web_context;

/* On failure it is NULL, and web_last_error() says why. */
web_context *web_context_new(struct lws_context_creation_info *info);
void web_context_end(web_context *self);
const char *web_last_error(void);

/* Writes at once, and leaves to libwebsockets what the kernel does not take. Waiting for a
 * WRITEABLE callback would cost each subscriber two more system calls a frame. */
bool web_write(struct lws *wsi, const char *bytes, size_t size, enum lws_write_protocol kind);

/* Closes in good order, with callbacks before it returns. It is not for use in a callback. */
void web_close(struct lws *wsi);

/* Breaks the connection, which libwebsockets then finds and closes from the loop. */
void web_abort(struct lws *wsi);

/* Fields of the table of options at `index`, which keeps the strings alive. */
const char *web_option_text(lua_State *L, int index, const char *name);
double web_option_number(lua_State *L, int index, const char *name);

/* socket.c: an open WebSocket, or a client's connection on its way there. Lua owns it. */

typedef struct web_socket {
  struct lws *wsi;           /* NULL once the connection is gone */
  struct web_socket **owner; /* where a server points to it; a client's is the wsi's opaque data */
  bool is_open, is_congested;
  unsigned news; /* what `wait` has yet to report */
  ccm_condition changed;
  ccm_timer stall;
  double patience;  /* how long it may stay congested */
  ccm_buffer inbox; /* messages, each ended by a NUL */
  size_t taken, complete;
  int status;       /* of the HTTP reply to a client */
  char reason[160]; /* why it ended */
  char *bearer;
  ccm_link audience; /* see audience.c */
  lua_Integer cursor;
} web_socket;

web_socket *web_socket_new(lua_State *L);
web_socket *web_socket_check(lua_State *L, int index);

/* Returns whether the socket can take more. It must not be congested. */
bool web_socket_write(web_socket *socket, const char *bytes, size_t size,
                      enum lws_write_protocol kind);

void web_socket_opened(web_socket *socket);
bool web_socket_received(web_socket *socket, const char *bytes, size_t size, bool is_last);
void web_socket_ponged(web_socket *socket);
void web_socket_writable(web_socket *socket);
void web_socket_ended(web_socket *socket, const char *reason);

/* audience.c, client.c, server.c and resolve.c */

int web_audience_new(lua_State *L);
int web_client_new(lua_State *L);
int web_server_new(lua_State *L);
int web_resolve(lua_State *L);

#endif
