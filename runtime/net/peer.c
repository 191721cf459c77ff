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
  int completions;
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

/* Discards what else comes. Closing on it would reset the connection, and might lose the reply. */
static void linger(peer *self) {
  self->state = LEAVING;
  shutdown(lws_get_socket_fd(self->wsi), SHUT_WR);
}

/* May free the peer. */
static void answer(peer *self, int status, const char *headers, const char *body) {
  self->state = IDLE;
  ccm_timer_start(&self->deadline, self->site->patience);
  bool is_written = write_reply(self, status, headers, body);
  if (!is_written || lws_partial_buffered(self->wsi)) { /* it asks on, and reads no replies */
    web_abort(self->wsi);
  } else if (self->body.at != WHOLE) {
    linger(self);
  } else if (self->is_last || lws_http_transaction_completed(self->wsi) != 0) {
    web_close(self->wsi);
  }
}

static void refuse_body(peer *self, int status) {
  char too_large[100];
  snprintf(too_large, sizeof too_large, "{\"error\":\"the body is over the limit of %zu bytes\"}",
           self->site->body_limit);
  const char *body = "{\"error\":\"the body is not framed as its headers say\"}";
  if (status == 413) body = too_large;
  if (status == 503) body = "{\"error\":\"too many bodies are on their way in; try again\"}";
  self->is_last = true;
  web_body_clear(&self->body);
  write_reply(self, status, "Content-Type: application/json\r\n", body);
  linger(self);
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

/* False if the headers do not say one clear thing about where the body ends. */
static bool read_framing(struct lws *wsi, web_body *body) {
  if (lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING) > 0) {
    body->at = CHUNK_START;
    return header_is(wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING, "chunked") &&
           lws_hdr_total_length(wsi, WSI_TOKEN_POST_URI) > 0 &&
           lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH) == 0;
  }
  char digits[16] = "";
  if (lws_hdr_copy(wsi, digits, sizeof digits, WSI_TOKEN_HTTP_CONTENT_LENGTH) < 0) return false;
  body->left = strtoull(digits, NULL, 10);
  return digits[strspn(digits, "0123456789")] == '\0';
}

static int begin_request(peer *self) {
  static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
  struct lws *wsi = self->wsi;
  if (self->state != IDLE || !web_head_copy(&self->head, wsi, self->address)) return -1;
  self->wants_no_body = lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI) > 0;
  self->completions = 0;
  self->body = (web_body){.limit = self->site->body_limit};
  if (!read_framing(wsi, &self->body)) {
    refuse_body(self, 400);
    return -1;
  }
  bool is_chunked = self->body.at != WHOLE;
  self->is_last = self->body.left == 0 && lws_hdr_total_length(wsi, WSI_TOKEN_GET_URI) == 0;
  ccm_timer_start(&self->deadline, self->site->patience);
  if (self->body.left > self->body.limit) {
    refuse_body(self, 413);
  } else if (self->body.left == 0 && !is_chunked) {
    if (self->is_last) lws_rx_flow_control(wsi, false); /* or further input makes the loop spin */
    hand_over(self, false);
  } else {
    self->state = READING;
    bool is_waiting = header_is(wsi, WSI_TOKEN_HTTP_EXPECT, "100-continue");
    if (is_waiting && !web_write(wsi, go_on, sizeof go_on - 1, LWS_WRITE_HTTP)) return -1;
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
  self->is_last = true;
  write_reply(self, (int)lua_tointeger(L, 2), lua_tostring(L, 3), lua_tostring(L, 4));
  return -1;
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
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
      /* With a request pipelined behind a body, libwebsockets 4.1 reports this without end. */
      return ++self->completions > 1 ? -1 : 0;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE: return judge_upgrade(self);
    case LWS_CALLBACK_ESTABLISHED: hand_over(self, true); break;
    case LWS_CALLBACK_SERVER_WRITEABLE:
      if (self->socket != NULL) web_socket_writable(self->socket);
      break;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY: forget(self); break;
    default: break;
  }
  return 0;
}
