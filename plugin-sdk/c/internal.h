// Between C strings and the generated bindings.

#ifndef PLUGWARD_INTERNAL_H
#define PLUGWARD_INTERNAL_H

#include "plugward.h"

// Zeroed memory. It aborts if there is none.
void *pw_allocate(size_t count, size_t size);

// `size` bytes, followed by a NUL.
char *pw_copy(const void *bytes, size_t size);

// These copy, because the bindings free whatever an export returns.
plugin_string_t pw_lower(const char *text);
plugin_option_string_t pw_lower_optional(const char *text);
plugin_option_list_string_t pw_lower_names(const char **names);

#define pw_lift_optional(option) ((option).is_some ? pw_text((option).val) : NULL)

// The message of the first pw_fail.
extern const char *pw_failure;

// The JSON Schema of a tool's input struct, and that struct filled from JSON. The latter may call pw_fail.
const char *pw_schema_of(const pw_field *fields);
void *pw_read_fields(const pw_field *fields, size_t size, const char *json);

#endif
