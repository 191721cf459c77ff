/* A WebSocket as Lua sees it. Nothing queues for a slow reader: once the kernel takes no more, the
 * socket is congested, and refuses to send until it has drained. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ccm/handle.h"
#include "net/web.h"

enum { MAX_INBOX = 4 * WEB_MAX_FRAME };
enum { OPENED = 1, DRAINED = 2, PONGED = 4 };

static void report(web_socket *self, unsigned news) {
  self->news |= news;
  ccm_notify(&self->changed);
}

void web_socket_opened(web_socket *self) {
  self->is_open = true;
  report(self, OPENED);
}

void web_socket_ponged(web_socket *self) {
  report(self, PONGED);
}

void web_socket_writable(web_socket *self) {
  if (!self->is_congested || lws_partial_buffered(self->wsi)) return;
  self->is_congested = false;
  ccm_timer_stop(&self->stall);
  report(self, DRAINED);
}

void web_socket_ended(web_socket *self, const char *reason) {
  if (self->wsi != NULL && self->owner == NULL) lws_set_opaque_user_data(self->wsi, NULL);
  if (self->owner != NULL) *self->owner = NULL;
  if (self->reason[0] == '\0') snprintf(self->reason, sizeof self->reason, "%s", reason);
  self->wsi = NULL;
  self->owner = NULL;
  ccm_list_remove(&self->audience);
  ccm_timer_stop(&self->stall);
  ccm_notify(&self->changed);
}

bool web_socket_received(web_socket *self, const char *bytes, size_t size, bool is_last) {
  if (self->inbox.length + size > MAX_INBOX || !ccm_buffer_append(&self->inbox, bytes, size) ||
      !ccm_buffer_append(&self->inbox, "", is_last)) {
    web_socket_ended(self, "over 4 MiB came faster than it was read");
    return false;
  }
  if (is_last) self->complete = self->inbox.length;
  if (is_last) ccm_notify(&self->changed);
  return true;
}

static void break_off(web_socket *self, const char *reason) {
  web_abort(self->wsi);
  web_socket_ended(self, reason);
}

static void on_stall(ccm_timer *timer) {
  break_off(CCM_OWNER(timer, web_socket, stall), "stalled");
}

static void hang_up(web_socket *self, enum lws_close_status code, const char *reason) {
  if (self->wsi == NULL) return;
  if (!self->is_open || self->is_congested) {
    break_off(self, reason);
    return;
  }
  struct lws *wsi = self->wsi;
  web_socket_ended(self, reason);
  lws_close_reason(wsi, code, (unsigned char *)reason, strlen(reason));
  web_close(wsi); /* it still sends the code, and waits for the reply */
}

static void release(void *object) {
  web_socket *self = object;
  hang_up(self, LWS_CLOSE_STATUS_GOINGAWAY, "");
  ccm_notify(&self->changed);
  ccm_buffer_clear(&self->inbox);
  free(self->bearer);
  free(self);
}

static int socket_send(lua_State *L);
static int socket_is_congested(lua_State *L);
static int socket_ping(lua_State *L);
static int socket_wait(lua_State *L);
static int socket_expel(lua_State *L);

static const ccm_type socket_type = {"WebSocket",
                                     (const luaL_Reg[]){{"send", socket_send},
                                                        {"is_congested", socket_is_congested},
                                                        {"ping", socket_ping},
                                                        {"wait", socket_wait},
                                                        {"expel", socket_expel},
                                                        {0}},
                                     sizeof(web_socket), release};

web_socket *web_socket_new(lua_State *L) {
  web_socket *self = ccm_handle_new(L, &socket_type);
  self->stall.fire = on_stall;
  self->patience = CCM_FOREVER;
  return self;
}

web_socket *web_socket_check(lua_State *L, int index) {
  return ccm_handle_check(L, index, &socket_type);
}

bool web_socket_write(web_socket *self, const char *bytes, size_t size,
                      enum lws_write_protocol kind) {
  if (self->wsi != NULL && self->is_open && !web_write(self->wsi, bytes, size, kind)) {
    break_off(self, "the connection broke");
  } else if (self->wsi != NULL && lws_partial_buffered(self->wsi)) {
    self->is_congested = true;
    if (self->patience < CCM_FOREVER) ccm_timer_start(&self->stall, self->patience);
  }
  return self->wsi != NULL && !self->is_congested;
}

static int write_frame(lua_State *L, const char *bytes, size_t size, enum lws_write_protocol kind) {
  web_socket *self = web_socket_check(L, 1);
  luaL_argcheck(L, size <= WEB_MAX_FRAME, 2, "over the limit of 1 MiB");
  if (self->is_congested) return luaL_error(L, "the WebSocket is congested");
  lua_pushboolean(L, web_socket_write(self, bytes, size, kind));
  return 1;
}

static int socket_is_congested(lua_State *L) {
  lua_pushboolean(L, web_socket_check(L, 1)->is_congested);
  return 1;
}

static int socket_send(lua_State *L) {
  size_t size;
  const char *text = luaL_checklstring(L, 2, &size);
  return write_frame(L, text, size, LWS_WRITE_TEXT);
}

static int socket_ping(lua_State *L) {
  return write_frame(L, "?", 1, LWS_WRITE_PING);
}

static int socket_expel(lua_State *L) {
  hang_up(web_socket_check(L, 1), LWS_CLOSE_STATUS_POLICY_VIOLATION, luaL_checkstring(L, 2));
  return 0;
}

static int push_message(lua_State *L, web_socket *self) {
  lua_pushliteral(L, "message");
  self->taken += strlen(lua_pushstring(L, self->inbox.bytes + self->taken)) + 1;
  if (self->taken == self->inbox.length) {
    ccm_buffer_clear(&self->inbox);
    self->taken = self->complete = 0;
  } else if (self->taken == self->complete) { /* only the start of another message is left */
    self->inbox.length -= self->taken;
    memmove(self->inbox.bytes, self->inbox.bytes + self->taken, self->inbox.length);
    self->taken = self->complete = 0;
  }
  lua_pushinteger(L, self->status);
  return 3;
}

static int finish_wait(lua_State *L, int status, lua_KContext context) {
  (void)context;
  static const char *const names[] = {[OPENED] = "open", [DRAINED] = "drained", [PONGED] = "pong"};
  web_socket *self = web_socket_check(L, 1);
  if (self->news != 0) {
    unsigned first = self->news & -self->news;
    self->news ^= first;
    lua_pushstring(L, names[first]);
    return 1;
  }
  if (self->taken < self->complete) return push_message(L, self);
  if (self->wsi == NULL) {
    lua_pushliteral(L, "closed");
    lua_pushstring(L, self->reason);
    lua_pushinteger(L, self->status);
    return 3;
  }
  if (status == LUA_YIELD && ccm_wait_timed_out()) {
    lua_pushliteral(L, "timeout");
    return 1;
  }
  return ccm_wait(L, &self->changed, luaL_optnumber(L, 2, CCM_FOREVER), finish_wait);
}

static int socket_wait(lua_State *L) {
  return finish_wait(L, LUA_OK, 0);
}
