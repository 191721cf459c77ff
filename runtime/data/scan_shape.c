/* The shape of a line: a hash that leaves out numbers, ids and times, but not error codes. It is in
 * C because a storm of errors asks for millions of them. */
#include <ctype.h>
#include <lauxlib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "data/regex.h"

/* A run of ASCII letters and digits. */
typedef struct {
  const char *text;
  size_t length, digits, digit_runs, capitals, hex_letters;
  uint64_t letters; /* their hash */
} token;

enum { UUID_LENGTH = 36 };

static bool is_digit(char c) {
  return (unsigned char)(c - '0') < 10;
}

static bool is_alphanumeric(char c) {
  return is_digit(c) || (unsigned char)((c | 32) - 'a') < 26;
}

static uint64_t mix(uint64_t hash, char byte) {
  return hash * 129 + (unsigned char)byte;
}

/* Scrambles after each token, so that the mixing of bytes can be cheap. */
static uint64_t join(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 29;
}

static token read_token(const char *text, const char *end) {
  token word = {.text = text};
  bool after_digit = false;
  for (; text < end && is_alphanumeric(*text); text++) {
    bool digit = is_digit(*text);
    if (digit) {
      word.digits++;
      word.digit_runs += !after_digit;
    } else {
      word.capitals += *text <= 'Z';
      word.hex_letters += (*text | 32) <= 'f';
      word.letters = mix(word.letters, *text);
    }
    after_digit = digit;
  }
  word.length = (size_t)(text - word.text);
  return word;
}

static inline bool ends_in(const token *word, const char *lower) {
  size_t length = strlen(lower);
  if (word->length < length) return false;
  const char *end = word->text + word->length - length;
  while (*lower != '\0' && (*end++ | 32) == *lower) lower++;
  return *lower == '\0';
}

static bool is_uuid(const char *text, const char *end) {
  if (end - text < UUID_LENGTH) return false;
  for (int i = 0; i < UUID_LENGTH; i++) {
    bool dash = i == 8 || i == 13 || i == 18 || i == 23;
    if (dash ? text[i] != '-' : !isxdigit((unsigned char)text[i])) return false;
  }
  return true;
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
  if (last->length < 3 || last->digits > 0 || word->text - last->text > (ptrdiff_t)last->length + 4)
    return false;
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
  if (word->digits == 0) return (is_hex && word->length >= 6) || is_date(word);
  return is_digit(word->text[0]) || (is_hex && word->length >= 4) ||
         (word->digit_runs > 1 && word->length >= 5) || ends_in(last, "id") || ends_in(last, "req");
}

lua_Integer ccm_shape(const char *text, size_t length) {
  uint64_t hash = 1;
  token last = {0};
  for (const char *at = text, *end = text + length; at < end;) {
    if (!is_alphanumeric(*at)) {
      /* Padding, signs and separators of digits vary with the numbers. */
      if (*at != ' ' && *at != '.' && *at != ',' && *at != '-') hash = join(hash, (uint8_t)*at);
      at++;
      continue;
    }
    token word = read_token(at, end);
    if (word.length == 8 && is_uuid(at, end)) {
      word.length = UUID_LENGTH;
    } else if (word.digits > 0 && is_code(&word, &last)) {
      for (size_t i = 0; i < word.length; i++) hash = join(hash, (uint8_t)at[i]);
    } else if (!is_id(&word, &last)) {
      hash = join(hash, word.letters);
    }
    at += word.length;
    last = word;
  }
  return (lua_Integer)hash;
}

/* shape(text) -> integer */
int ccm_scan_shape(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  lua_pushinteger(L, ccm_shape(text, length));
  return 1;
}
