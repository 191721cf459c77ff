/* One connection to the server: reads each request whole, hands it to Lua, and writes the reply. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ccm/handle.h"
#include "net/server.h"

typedef struct peer {
  web_site *site;
  struct lws *wsi;
  enum { IDLE, READING, ANSWERING, LEAVING, UPGRADED } state;
  bool is_last; /* where its next request would start is unknown */
  bool wants_no_body;
  ccm_timer deadline;
  ccm_link queue;
  ccm_buffer head;
  web_body body;
  struct peer **exchange; /* the object of the handle that Lua answers through */
  web_socket *socket;
  char address[INET6_ADDRSTRLEN];
} peer;

static void on_deadline(ccm_timer *timer) {
  web_abort(CCM_OWNER(timer, peer, deadline)->wsi);
}

void web_peer_adopt(web_site *site, struct lws_vhost *vhost, int fd, const char *address) {
  peer *self = calloc(1, sizeof *self);
  if (self == NULL) {
    close(fd);
    return;
  }
  self->wsi = lws_adopt_socket_vhost(vhost, fd); /* closes it on failure */
  if (self->wsi == NULL) {
    free(self);
    return;
  }
  self->site = site;
  self->deadline.fire = on_deadline;
  snprintf(self->address, sizeof self->address, "%s", address);
  site->connections++;
  lws_set_opaque_user_data(self->wsi, self);
  ccm_timer_start(&self->deadline, site->patience);
}

static void forget(peer *self) {
  if (self->exchange != NULL) *self->exchange = NULL;
  if (self->socket != NULL) web_socket_ended(self->socket, "the connection was closed");
  lws_set_opaque_user_data(self->wsi, NULL);
  self->site->connections--;
  ccm_timer_stop(&self->deadline);
  ccm_list_remove(&self->queue);
  ccm_buffer_clear(&self->head);
  web_body_clear(&self->body);
  free(self);
}

/* Replies */

static bool write_reply(peer *self, int status, const char *headers, const char *body) {
  static char reply[16 * 1024];
  int size = snprintf(reply, sizeof reply, "HTTP/1.1 %d %s\r\n%s%sContent-Length: %zu\r\n\r\n%s",
                      status, status < 400 ? "OK" : "Refused", headers,
                      self->is_last ? "Connection: close\r\n" : "", strlen(body),
                      self->wants_no_body ? "" : body);
  return size < (int)sizeof reply && web_write(self->wsi, reply, (size_t)size, LWS_WRITE_HTTP);
}

static void answer(peer *self, int status, const char *headers, const char *body) {
  self->state = IDLE;
  ccm_timer_start(&self->deadline, self->site->patience);
  if (write_reply(self, status, headers, body) && !self->is_last &&
      lws_http_transaction_completed(self->wsi) == 0) {
    return;
  }
  /* Closing on unread input would reset the connection, and the reply might be lost with it. */
  self->state = LEAVING;
  shutdown(lws_get_socket_fd(self->wsi), SHUT_WR);
}

static void refuse_body(peer *self, int status) {
  char body[100];
  snprintf(body, sizeof body, "{\"error\":\"the body is over the limit of %zu bytes\"}",
           self->site->body_limit);
  self->is_last = true;
  web_body_clear(&self->body);
  answer(self, status, "Content-Type: application/json\r\n",
         status == 413   ? body
         : status == 503 ? "{\"error\":\"too many bodies are on their way in; try again\"}"
                         : "{\"error\":\"the body is not framed as its headers say\"}");
}

static void release_exchange(void *object) {
  peer *self = *(peer **)object;
  free(object);
  if (self == NULL) return;
  self->exchange = NULL;
  web_abort(self->wsi); /* it was never answered */
}

static int exchange_answer(lua_State *L);

static const ccm_type exchange_type = {"exchange",
                                       (const luaL_Reg[]){{"answer", exchange_answer}, {0}},
                                       sizeof(peer *), release_exchange};

static int exchange_answer(lua_State *L) {
  peer **exchange = ccm_handle_check(L, 1, &exchange_type), *self = *exchange;
  int status = (int)luaL_checkinteger(L, 2);
  const char *headers = luaL_checkstring(L, 3), *body = luaL_checkstring(L, 4);
  if (self == NULL) return 0;
  *exchange = NULL;
  self->exchange = NULL;
  answer(self, status, headers, body);
  return 0;
}

/* Requests */

static void hand_over(peer *self, bool is_upgraded) {
  self->state = is_upgraded ? UPGRADED : ANSWERING;
  ccm_timer_stop(&self->deadline);
  ccm_list_append(&self->site->queue, &self->queue);
  ccm_notify(&self->site->arrived);
}

int web_peer_push_next(lua_State *L, web_site *site) {
  peer *self = CCM_OWNER(site->queue.next, peer, queue);
  ccm_list_remove(&self->queue);
  if (self->state == UPGRADED) {
    web_socket *socket = self->socket = web_socket_new(L);
    socket->wsi = self->wsi;
    socket->owner = &self->socket;
    socket->is_open = true;
    socket->patience = site->patience;
  } else {
    self->exchange = ccm_handle_new(L, &exchange_type);
    *self->exchange = self;
  }
  web_head_push(L, &self->head);
  lua_pushlstring(L, self->body.bytes.bytes, self->body.bytes.length);
  lua_setfield(L, -2, "body");
  ccm_buffer_clear(&self->head);
  web_body_clear(&self->body);
  return 2;
}

static bool header_is(struct lws *wsi, enum lws_token_indexes name, const char *wanted) {
  char value[32];
  return lws_hdr_copy(wsi, value, sizeof value, name) > 0 && strcasecmp(value, wanted) == 0;
}

static int begin_request(peer *self) {
  struct lws *wsi = self->wsi;
  if (self->state != IDLE || !web_head_copy(&self->head, wsi, self->address)) return -1;
  char digits[32] = "", *end;
  bool is_framed = lws_hdr_copy(wsi, digits, sizeof digits, WSI_TOKEN_HTTP_CONTENT_LENGTH) >= 0;
  size_t length = strtoull(digits, &end, 10);
  bool is_chunked = lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING) > 0;
  if (is_chunked)
    is_framed = length == 0 && header_is(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING, "chunked");

  self->wants_no_body = lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI) > 0;
  self->is_last = length == 0 && lws_hdr_total_length(wsi, WSI_TOKEN_GET_URI) == 0;
  self->body = (web_body){
      .limit = self->site->body_limit, .left = length, .at = is_chunked ? CHUNK_START : WHOLE};
  if (!is_framed || *end != '\0' || length > self->body.limit) {
    refuse_body(self, is_framed && *end == '\0' ? 413 : 400);
  } else if (length == 0 && !is_chunked) {
    hand_over(self, false);
  } else {
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    self->state = READING;
    ccm_timer_start(&self->deadline, self->site->patience);
    if (header_is(wsi, WSI_TOKEN_HTTP_EXPECT, "100-continue")) {
      return web_write(wsi, go_on, sizeof go_on - 1, LWS_WRITE_HTTP) ? 0 : -1;
    }
  }
  return 0;
}

static void read_body(peer *self, const char *bytes, size_t size) {
  int result = web_body_add(&self->body, bytes, size);
  if (result == BODY_COMPLETE) {
    hand_over(self, false);
  } else if (result != BODY_WANTS_MORE) {
    refuse_body(self, result);
  }
}

/* Upgrades */

static int call_admit(lua_State *L) {
  web_head_push(L, lua_touserdata(L, 2));
  lua_remove(L, 2);
  lua_call(L, 1, 3);
  if (lua_isnil(L, 1)) return 0;
  luaL_checkinteger(L, 1);
  luaL_checkstring(L, 2);
  luaL_checkstring(L, 3);
  return 3;
}

/* The one callback that runs Lua: libwebsockets cannot put off this decision. No task is running,
 * and the function has a thread of its own, on which it cannot wait. */
static int judge_upgrade(peer *self) {
  if (self->state != IDLE || !web_head_copy(&self->head, self->wsi, self->address)) return -1;
  lua_State *L = self->site->admit;
  lua_settop(L, 1);
  lua_pushcfunction(L, call_admit);
  lua_pushvalue(L, 1);
  lua_pushlightuserdata(L, &self->head);
  if (lua_pcall(L, 2, 3, 0) != LUA_OK) return -1;
  if (lua_isnil(L, 2)) return 0;
  self->wants_no_body = false;
  int status = (int)lua_tointeger(L, 2);
  return write_reply(self, status, lua_tostring(L, 3), lua_tostring(L, 4)) ? 1 : -1;
}

int web_peer_on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                      size_t size) {
  (void)user;
  peer *self = wsi != NULL ? lws_get_opaque_user_data(wsi) : NULL;
  if (self == NULL) return 0;
  switch (reason) {
    case LWS_CALLBACK_HTTP: return begin_request(self);
    case LWS_CALLBACK_HTTP_BODY:
      if (self->state == READING) read_body(self, in, size);
      break;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE: return judge_upgrade(self);
    case LWS_CALLBACK_ESTABLISHED: hand_over(self, true); break;
    case LWS_CALLBACK_SERVER_WRITEABLE:
      if (self->socket != NULL) web_socket_writable(self->socket);
      return self->socket == NULL && self->queue.next == NULL ? -1 : 0;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY: forget(self); break;
    default: break;
  }
  return 0;
}
