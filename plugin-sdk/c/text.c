// Memory, strings and failure.

#define _GNU_SOURCE  // for vasprintf

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

const char *pw_failure;

void *pw_allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) abort();
  return memory;
}

char *pw_copy(const void *bytes, size_t size) { return memcpy(pw_allocate(size + 1, 1), bytes, size); }

char *pw_text(plugin_string_t text) {
  char *copy = pw_copy(text.ptr, text.len), *end = copy + text.len;
  // Otherwise a NUL would hide the rest of the text from a guard.
  for (char *at = copy; (at += strlen(at)) < end;) *at = ' ';
  return copy;
}

plugin_string_t pw_lower(const char *text) {
  size_t length = text ? strlen(text) : 0;
  return (plugin_string_t){(uint8_t *)pw_copy(text ? text : "", length), length};
}

plugin_option_string_t pw_lower_optional(const char *text) {
  return text ? (plugin_option_string_t){true, pw_lower(text)} : (plugin_option_string_t){0};
}

plugin_option_list_string_t pw_lower_names(const char **names) {
  if (!names) return (plugin_option_list_string_t){0};
  size_t count = 0;
  while (names[count]) count++;
  plugin_string_t *lowered = pw_allocate(count + 1, sizeof *lowered);
  for (size_t i = 0; i < count; i++) lowered[i] = pw_lower(names[i]);
  return (plugin_option_list_string_t){true, {lowered, count}};
}

// Formats the arguments after `format` in a variadic function.
#define FORMAT_INTO(text, format)                         \
  do {                                                    \
    va_list arguments;                                    \
    va_start(arguments, format);                          \
    if (vasprintf(&text, format, arguments) < 0) abort(); \
    va_end(arguments);                                    \
  } while (0)

char *pw_format(const char *format, ...) {
  char *text;
  FORMAT_INTO(text, format);
  return text;
}

const char *pw_fail(const char *format, ...) {
  char *message;
  FORMAT_INTO(message, format);
  if (!pw_failure) pw_failure = message;
  return NULL;
}

void pw_log(pw_level level, const char *format, ...) {
  char *message;
  FORMAT_INTO(message, format);
  plugward_plugin_host_log(level, &(plugin_string_t){(uint8_t *)message, strlen(message)});
  free(message);
}
