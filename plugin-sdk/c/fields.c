// A tool's input, as a struct.

#include <math.h>
#include <stdlib.h>

#include "internal.h"

static const char *const TYPE_NAMES[] = {
    [PW_STRING] = "string", [PW_INTEGER] = "integer", [PW_NUMBER] = "number", [PW_BOOLEAN] = "boolean"};

const char *pw_schema_of(const pw_field *fields) {
  const char *properties = "", *required = "";
  for (const pw_field *field = fields; field->name; field++) {
    properties = pw_format("%s%s\"%s\":{\"type\":\"%s\",\"description\":%s}", properties, *properties ? "," : "",
                           field->name, TYPE_NAMES[field->type], pw_json_quote(field->description));
    if (field->required) required = pw_format("%s%s\"%s\"", required, *required ? "," : "", field->name);
  }
  return pw_format("{\"type\":\"object\",\"properties\":{%s},\"required\":[%s]}", properties, required);
}

// Stores `value`, and says whether it has that type.
static bool read_field(pw_field_type type, const char *value, void *member) {
  double number = pw_json_number(value, NAN);
  switch (type) {
    case PW_STRING:
      return (*(char **)member = pw_json_string(value));
    case PW_INTEGER:
      if (number != trunc(number) || fabs(number) > 0x1p53) return false;
      *(int64_t *)member = (int64_t)number;
      return true;
    case PW_NUMBER:
      return !isnan(*(double *)member = number);
    case PW_BOOLEAN:
      return (*(bool *)member = pw_json_bool(value, false)) == pw_json_bool(value, true);
  }
  abort();
}

void *pw_read_fields(const pw_field *fields, size_t size, const char *json) {
  char *input = pw_allocate(1, size);
  for (const pw_field *field = fields; field->name; field++) {
    const char *value = pw_json_get(json, field->name);
    if (!value || *value == 'n') {
      if (field->required) pw_fail("invalid input: %s must be given", field->name);
    } else if (!read_field(field->type, value, input + field->offset)) {
      pw_fail("invalid input: %s must be of type %s", field->name, TYPE_NAMES[field->type]);
    }
  }
  return input;
}
