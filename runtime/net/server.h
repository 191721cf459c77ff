/* What the files of the HTTP server share. */
#ifndef CCM_NET_SERVER_H
#define CCM_NET_SERVER_H

#include "net/web.h"

/* head.c */

enum { MAX_HEAD = 8192 };

bool web_head_copy(ccm_buffer *head, struct lws *wsi, const char *address);
void web_head_push(lua_State *L, const ccm_buffer *head);

/* body.c: a request's body, within its own limit and one on all bodies together. */

typedef struct {
  ccm_buffer bytes;
  size_t limit;
  size_t left; /* of the whole, or of the present chunk */
  enum { WHOLE, CHUNK_START, CHUNK_SIZE, CHUNK_EXTENSION, CHUNK_DATA, CHUNK_END } at;
} web_body;

enum {
  BODY_WANTS_MORE = 0,
  BODY_COMPLETE = 200
}; /* any other result is the status to refuse with */

int web_body_add(web_body *body, const char *bytes, size_t size);
void web_body_clear(web_body *body);

/* peer.c: one connection, which libwebsockets owns, from request to request. */

typedef struct {
  ccm_link queue; /* the peers whose request waits for Lua */
  ccm_condition arrived;
  lua_State *admit; /* a thread that holds the function which judges upgrades */
  size_t body_limit;
  double patience;
  lua_Integer connections;
} web_site;

/* Takes over an accepted descriptor. */
void web_peer_adopt(web_site *site, struct lws_vhost *vhost, int fd, const char *address);

/* Pushes the first waiting request and its Exchange or Socket. */
int web_peer_push_next(lua_State *L, web_site *site);

lws_callback_function web_peer_on_event;

#endif
