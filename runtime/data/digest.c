/* HMAC-SHA256, base64 and comparison in constant time, from OpenSSL. */
#include <lauxlib.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

static int digest_hmac(lua_State *L) {
  size_t key_size, size;
  const char *key = luaL_checklstring(L, 1, &key_size);
  const unsigned char *message = (const unsigned char *)luaL_checklstring(L, 2, &size);
  luaL_argcheck(L, key_size <= INT_MAX, 1, "too long");
  unsigned char mac[EVP_MAX_MD_SIZE];
  unsigned length;
  if (HMAC(EVP_sha256(), key, (int)key_size, message, size, mac, &length) == NULL) {
    return luaL_error(L, "OpenSSL has no HMAC-SHA256");
  }
  lua_pushlstring(L, (char *)mac, length);
  return 1;
}

static int digest_base64(lua_State *L) {
  size_t size;
  const unsigned char *bytes = (const unsigned char *)luaL_checklstring(L, 1, &size);
  luaL_argcheck(L, size <= INT_MAX / 2, 1, "too long");
  luaL_Buffer text;
  unsigned char *space = (unsigned char *)luaL_buffinitsize(L, &text, size / 3 * 4 + 5);
  luaL_pushresultsize(&text, (size_t)EVP_EncodeBlock(space, bytes, (int)size));
  return 1;
}

static int digest_equal(lua_State *L) {
  size_t size, other_size;
  const char *one = luaL_checklstring(L, 1, &size), *other = luaL_checklstring(L, 2, &other_size);
  lua_pushboolean(L, size == other_size && CRYPTO_memcmp(one, other, size) == 0);
  return 1;
}

int luaopen_native_digest(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"hmac", digest_hmac}, {"base64", digest_base64}, {"equal", digest_equal}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
