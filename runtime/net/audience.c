/* The fan-out: WebSockets that are sent the same frames. One that cannot take a frame at once falls
 * out, and its `cursor` says where. */
#include <stdlib.h>

#include "ccm/handle.h"
#include "net/web.h"

static void release(void *object) {
  ccm_link *members = object;
  while (!ccm_list_empty(members)) ccm_list_remove(members->next);
  free(members);
}

static const ccm_type audience_type;

/* add(socket, seq): the socket has had all frames up to `seq` */
static int audience_add(lua_State *L) {
  ccm_link *members = ccm_handle_check(L, 1, &audience_type);
  web_socket *socket = web_socket_check(L, 2);
  socket->cursor = luaL_checkinteger(L, 3);
  if (socket->wsi != NULL && !socket->is_congested) ccm_list_append(members, &socket->audience);
  return 0;
}

/* remove(socket) -> the last `seq` that it was passed, also if it has fallen out since */
static int audience_remove(lua_State *L) {
  web_socket *socket = web_socket_check(L, 2);
  ccm_list_remove(&socket->audience);
  lua_pushinteger(L, socket->cursor);
  return 1;
}

/* pass(seq, text) -> to how many it was sent; without a text, the members only move on */
static int audience_pass(lua_State *L) {
  ccm_link *members = ccm_handle_check(L, 1, &audience_type);
  lua_Integer seq = luaL_checkinteger(L, 2), sent = 0;
  size_t size;
  const char *text = luaL_optlstring(L, 3, NULL, &size);
  for (ccm_link *at = members->next, *next; at != NULL && at != members; at = next) {
    web_socket *socket = CCM_OWNER(at, web_socket, audience);
    next = at->next;
    socket->cursor = seq;
    if (text == NULL) continue;
    sent++;
    if (!web_socket_write(socket, text, size, LWS_WRITE_TEXT)) ccm_list_remove(at);
  }
  lua_pushinteger(L, sent);
  return 1;
}

static const ccm_type audience_type = {
    "audience",
    (const luaL_Reg[]){
        {"add", audience_add}, {"remove", audience_remove}, {"pass", audience_pass}, {0}},
    sizeof(ccm_link), release};

int web_audience_new(lua_State *L) {
  ccm_handle_new(L, &audience_type);
  return 1;
}
