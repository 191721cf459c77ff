/* The shape of a line: a hash that leaves out numbers, ids and times, but not error codes. It is in
 * C because a storm of errors asks for millions of them. */
#include <lauxlib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "data/regex.h"

/* A run of ASCII letters and digits. */
typedef struct {
  const char *text;
  size_t length, digits, digit_runs, capitals, hex_letters;
} token;

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
  return (c | 32) >= 'a' && (c | 32) <= 'z';
}

static token read_token(const char *text) {
  token word = {.text = text};
  for (char c; is_digit(c = text[word.length]) || is_letter(c); word.length++) {
    word.digit_runs += is_digit(c) && (word.length == 0 || !is_digit(text[word.length - 1]));
    word.digits += is_digit(c);
    word.capitals += c >= 'A' && c <= 'Z';
    word.hex_letters += (c | 32) >= 'a' && (c | 32) <= 'f';
  }
  return word;
}

static bool ends_in(const token *word, const char *lower) {
  size_t length = strlen(lower);
  if (word->length < length) return false;
  const char *end = word->text + word->length - length;
  while (*lower != '\0' && (*end++ | 32) == *lower) lower++;
  return *lower == '\0';
}

static bool is_uuid(const char *text, const char *end) {
  return end - text >= 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' &&
         text[23] == '-' && strspn(text, "0123456789abcdefABCDEF-") >= 36;
}

/* As in "status 503", "errno=13", "E0308" and "ORA-00942". */
static bool is_code(const token *word, const token *last) {
  if (word->digits > 5 || word->digit_runs != 1) return false;
  if (word->digits < word->length) {
    return word->digits >= 3 && word->capitals + word->digits == word->length &&
           word->capitals <= 3 && !is_digit(word->text[0]) &&
           is_digit(word->text[word->length - 1]) &&
           word->length != 7; /* as long as a short commit id */
  }
  if (last->length == 0 || word->text - last->text > (ptrdiff_t)last->length + 4) return false;
  return ends_in(last, "status") || ends_in(last, "code") || ends_in(last, "errno") ||
         ends_in(last, "signal") || ends_in(last, "http") || ends_in(last, "sqlstate") ||
         (last->length == 3 && memcmp(last->text, "ORA-", 4) == 0);
}

static bool is_date(const token *word) {
  static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
  if (word->length == 2) return word->text[1] == 'M' && strchr("AP", word->text[0]) != NULL;
  for (size_t i = 0; word->length == 3 && word->capitals == 1 && i < sizeof names - 1; i += 3) {
    if (memcmp(names + i, word->text, 3) == 0) return true;
  }
  return false;
}

static bool is_id(const token *word, const token *last) {
  bool is_hex = word->digits + word->hex_letters == word->length;
  if (word->digits == 0) return (is_hex && word->length >= 8) || is_date(word);
  return is_digit(word->text[0]) || (is_hex && word->length >= 4) ||
         (word->digit_runs > 1 && word->length >= 5) || ends_in(last, "id") || ends_in(last, "req");
}

static uint64_t mix(uint64_t hash, char byte) {
  return (hash ^ (unsigned char)byte) * 0x100000001B3U; /* FNV-1a */
}

/* shape(text) -> integer */
int ccm_scan_shape(lua_State *L) {
  size_t length;
  const char *at = luaL_checklstring(L, 1, &length), *end = at + length;
  uint64_t hash = 0xCBF29CE484222325U;
  token last = {0};
  while (at < end) {
    if (!is_digit(*at) && !is_letter(*at)) {
      /* Padding, signs and separators of digits vary with the numbers. */
      if (*at != ' ' && *at != '.' && *at != ',' && *at != '-') hash = mix(hash, *at);
      at++;
      continue;
    }
    token word = read_token(at);
    bool whole = word.digits > 0 && is_code(&word, &last);
    if (word.length == 8 && is_uuid(at, end)) {
      word.length = 36;
    } else if (whole || !is_id(&word, &last)) {
      for (size_t i = 0; i < word.length; i++) {
        if (whole || !is_digit(at[i])) hash = mix(hash, at[i]);
      }
    }
    at += word.length;
    last = word;
  }
  lua_pushinteger(L, (lua_Integer)hash);
  return 1;
}
