/* Host names to addresses, off the loop: libwebsockets would block it to look one up. */
#include <stdlib.h>
#include <uv.h>

#include "ccm/handle.h"
#include "net/web.h"

typedef struct {
  uv_getaddrinfo_t request;
  bool is_running, is_abandoned;
  int error;
  ccm_condition done;
} lookup;

static void release(void *object) {
  lookup *self = object;
  ccm_notify(&self->done);
  self->is_abandoned = true;
  if (self->is_running) return;
  uv_freeaddrinfo(self->request.addrinfo);
  free(self);
}

static const ccm_type lookup_type = {"lookup", NULL, sizeof(lookup), release};

static void on_resolved(uv_getaddrinfo_t *request, int error, struct addrinfo *found) {
  (void)found;
  lookup *self = (lookup *)request;
  self->is_running = false;
  self->error = error;
  ccm_notify(&self->done);
  if (self->is_abandoned) release(self);
}

static int finish_lookup(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  lookup *self = ccm_handle_check(L, 2, &lookup_type);
  if (self->error != 0) return ccm_push_failure(L, self->error);
  lua_newtable(L);
  lua_Integer count = 0;
  for (struct addrinfo *one = self->request.addrinfo; one != NULL; one = one->ai_next) {
    char address[INET6_ADDRSTRLEN];
    if (uv_ip_name(one->ai_addr, address, sizeof address) != 0) continue;
    lua_pushstring(L, address);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

int web_resolve(lua_State *L) {
  const char *host = luaL_checkstring(L, 1);
  lua_settop(L, 1);
  lookup *self = ccm_handle_new(L, &lookup_type);
  lua_toclose(L, 2);
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
  int error = uv_getaddrinfo(uv_default_loop(), &self->request, on_resolved, host, NULL, &hints);
  if (error != 0) return ccm_push_failure(L, error);
  self->is_running = true;
  return ccm_wait(L, &self->done, CCM_FOREVER, finish_lookup);
}
