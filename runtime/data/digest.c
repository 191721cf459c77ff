/* HMAC-SHA256, base64 and comparison in constant time, from OpenSSL. */
#include <lauxlib.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/params.h>

/* Made once: to find the algorithms takes as long as to hash a usual webhook. */
static EVP_MAC_CTX *hmac_sha256(void) {
  static EVP_MAC_CTX *context;
  if (context != NULL) return context;
  EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
  context = hmac != NULL ? EVP_MAC_CTX_new(hmac) : NULL;
  EVP_MAC_free(hmac);
  OSSL_PARAM hash[] = {OSSL_PARAM_construct_utf8_string("digest", "SHA256", 0), OSSL_PARAM_END};
  if (context != NULL) EVP_MAC_CTX_set_params(context, hash);
  return context;
}

static int digest_hmac(lua_State *L) {
  size_t key_size, size, length;
  const unsigned char *key = (const unsigned char *)luaL_checklstring(L, 1, &key_size);
  const unsigned char *message = (const unsigned char *)luaL_checklstring(L, 2, &size);
  unsigned char mac[EVP_MAX_MD_SIZE];
  EVP_MAC_CTX *context = hmac_sha256();
  if (context == NULL || !EVP_MAC_init(context, key, key_size, NULL) ||
      !EVP_MAC_update(context, message, size) ||
      !EVP_MAC_final(context, mac, &length, sizeof mac)) {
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
