// Reads JSON in place. It does not validate, but no input makes it pass the closing NUL.

#include <stdlib.h>
#include <string.h>

#include "internal.h"

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

static const char *skip_string(const char *at) {
  for (at++; *at && *at != '"'; at++) {
    if (*at == '\\' && at[1]) at++;
  }
  return *at ? at + 1 : at;
}

// The comma, colon or bracket that follows a value.
static const char *skip_value(const char *at) {
  for (size_t depth = 0; *at;) {
    if (*at == '"') {
      at = skip_string(at);
    } else if (depth == 0 && strchr(",:]}", *at)) {
      break;
    } else {
      depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
      at++;
    }
  }
  return at;
}

// What follows `mark`, if that is the next character.
static const char *after(const char *at, char mark) {
  return at && *(at = skip_space(at)) == mark ? skip_space(at + 1) : NULL;
}

const char *pw_json_first(const char *array) {
  const char *item = after(array, '[');
  return item && *item != ']' ? item : NULL;
}

const char *pw_json_next(const char *item) { return item ? after(skip_value(item), ',') : NULL; }

const char *pw_json_get(const char *object, const char *key) {
  const char *found = NULL;
  for (const char *at = after(object, '{'); at && *at == '"';) {
    char *name = pw_json_string(at);
    const char *value = after(skip_value(at), ':');
    // Of two equal keys the last counts, as it does for the agent.
    if (strcmp(name, key) == 0) found = value;
    free(name);
    at = pw_json_next(value);
  }
  return found;
}

// Reads the digits of a \u escape.
static uint32_t read_unit(const char **at) {
  char digits[5] = {0};
  for (size_t i = 0; i < 4 && **at && strchr("0123456789abcdefABCDEF", **at); i++) digits[i] = *(*at)++;
  return strtoul(digits, NULL, 16);
}

static uint32_t read_code_point(const char **at) {
  uint32_t high = read_unit(at);
  if (high < 0xd800 || high > 0xdfff) return high ? high : ' ';
  if (high > 0xdbff || strncmp(*at, "\\u", 2) != 0) return 0xfffd;
  const char *next = *at + 2;
  uint32_t low = read_unit(&next);
  if (low < 0xdc00 || low > 0xdfff) return 0xfffd;
  *at = next;
  return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static char *write_utf8(char *out, uint32_t code) {
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = (char)((more ? 0xff << (7 - more) : 0) | code >> 6 * more);
  while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
  return out;
}

char *pw_json_string(const char *value) {
  if (!value || *(value = skip_space(value)) != '"') return NULL;
  static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
  // No escape is shorter than what it stands for.
  const char *end = skip_string(value);
  char *text = pw_allocate(end - value, 1), *out = text;
  for (const char *at = value + 1; at < end && *at != '"';) {
    if (*at != '\\' || !at[1]) {
      *out++ = *at++;
      continue;
    }
    char escaped = at[1];
    const char *letter = strchr(letters, escaped);
    at += 2;
    if (escaped == 'u') {
      out = write_utf8(out, read_code_point(&at));
    } else {
      *out++ = letter ? controls[letter - letters] : escaped;
    }
  }
  return text;
}

double pw_json_number(const char *value, double fallback) {
  char first = value ? *skip_space(value) : 0;
  return first == '-' || (first >= '0' && first <= '9') ? strtod(value, NULL) : fallback;
}

bool pw_json_bool(const char *value, bool fallback) { return after(value, 't') || (fallback && !after(value, 'f')); }

char *pw_json_quote(const char *text) {
  char *quoted = pw_allocate(strlen(text) + 1, sizeof "\\u0000"), *out = quoted;
  *out++ = '"';
  for (; *text; text++) {
    if ((unsigned char)*text < ' ') {
      out = stpcpy(out, *text < 0x10 ? "\\u000" : "\\u001");
      *out++ = "0123456789abcdef"[*text & 0xf];
      continue;
    }
    if (*text == '"' || *text == '\\') *out++ = '\\';
    *out++ = *text;
  }
  *out = '"';
  return quoted;
}
