// Write plugward plugins in C.
//
// Define pw_register, and call pw_hook, pw_skill, pw_tool and pw_agent from it. It runs in every call.
//
// Each call has a fresh instance, so nothing needs to be freed. Text is UTF-8 and ends in NUL; a NUL
// inside the host's text arrives as a space. What is absent is NULL. A function that returns a
// pw_status writes its result through its last argument, and on failure leaves a message in pw_error.
//
// Files, clocks, getenv and getentropy work through libc, within the plugin's grant.

#ifndef PLUGWARD_H
#define PLUGWARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "plugin.h"

#define PW_PRINTF(format_at) __attribute__((format(printf, format_at, format_at + 1)))

// ---- Errors and text

typedef enum {
  PW_OK,
  PW_REFUSED,      // The grant does not allow it. The host has recorded the refusal.
  PW_UNAVAILABLE,  // This host, or this kind of call, does not offer the service.
  PW_NOT_FOUND,
  PW_INVALID,   // An argument is malformed, or past a limit.
  PW_CONFLICT,  // The state key is not at the expected version.
  PW_FAILED,
} pw_status;

// Why the last request to the host failed.
const char *pw_error(void);

// Makes the call in hand fail with this message, whatever its handler goes on to return. Returns NULL.
PW_PRINTF(1) const char *pw_fail(const char *format, ...);

PW_PRINTF(1) char *pw_format(const char *format, ...);

// A string in one of the generated records, such as pw_facet, as a C string.
char *pw_text(plugin_string_t text);

typedef struct {
  const char *name, *value;
} pw_pair;

// ---- JSON. A value is a pointer to its first character; all of these take NULL.

const char *pw_json_get(const char *object, const char *key);

// for (const char *item = pw_json_first(array); item; item = pw_json_next(item))
const char *pw_json_first(const char *array);
const char *pw_json_next(const char *item);

// NULL, or the fallback, unless the value has that type.
char *pw_json_string(const char *value);
double pw_json_number(const char *value, double fallback);
bool pw_json_bool(const char *value, bool fallback);

// `text` as a JSON string, quotes included.
char *pw_json_quote(const char *text);

// ---- Hooks

typedef struct {
  const char *name, *session_id, *cwd, *transcript_path;
  const char *subject;  // What matchers are tried on: a tool's name, a session's source.
  // On PreToolUse, PermissionRequest, PostToolUse and PostToolUseFailure. input and response are JSON.
  struct {
    const char *name, *input, *id, *response, *error;
  } tool;
  const char *prompt;  // On UserPromptSubmit.
  // On Stop and SubagentStop.
  struct {
    bool continued;
    const char *last_message;
  } turn_end;
} pw_event;

typedef enum { PW_PASS, PW_ALLOW, PW_ASK, PW_DENY } pw_decision;

typedef struct {
  pw_decision decision;       // PW_ALLOW needs the `allow` power.
  const char *reason;         // The model reads the reason for a denial.
  const char *context;        // Text to add to the model's context.
  const char *message;        // Text to show the user, and not the model.
  const char *updated_input;  // A JSON object that replaces the tool's input. Needs the `rewrite` power.
  const char *stop;           // End the agent's turn, with this reason.
} pw_answer;

static inline pw_answer pw_pass(void) { return (pw_answer){.decision = PW_PASS}; }
static inline pw_answer pw_ask(const char *reason) { return (pw_answer){.decision = PW_ASK, .reason = reason}; }
static inline pw_answer pw_deny(const char *reason) { return (pw_answer){.decision = PW_DENY, .reason = reason}; }

// The whole event as the agent sent it, as JSON.
const char *pw_payload(void);

// ---- Registration. Each macro takes the fields of its struct: pw_hook(.event = "Stop", .run = on_stop).

// The plugin defines this.
void pw_register(void);

// The plugin may define this. It runs at build time, and every call starts with the memory that it
// leaves. It cannot reach the host, files or the clock.
void pw_warm_up(void);

typedef struct {
  const char *event;    // The manifest must list it in `permissions.events`.
  const char *matcher;  // A tool's name, a list such as "Write|Edit", or a regular expression.
  uint32_t timeout_ms;  // The default, and the most, is 30,000.
  bool guard;           // Deny the action if the handler fails or crashes.
  pw_answer (*run)(const pw_event *event);
} pw_hook_spec;

typedef struct {
  const char *name, *description, *argument_hint;
  // Turns the text after the skill's name into Markdown for the conversation.
  const char *(*run)(const char *arguments);
} pw_skill_spec;

typedef enum { PW_STRING, PW_INTEGER, PW_NUMBER, PW_BOOLEAN } pw_field_type;

typedef struct {
  const char *name, *description;
  pw_field_type type;
  size_t offset;
  bool required;
} pw_field;

// A member of a tool's input struct: a const char *, int64_t, double or bool. One that is left out is zero.
#define PW_REQUIRED(type, member, description) PW_FIELD(type, member, description, true)
#define PW_OPTIONAL(type, member, description) PW_FIELD(type, member, description, false)
#define PW_FIELD(type, member, description, required) \
  {#member, description, PW_TYPE_OF(((type *)0)->member), offsetof(type, member), required}
#define PW_TYPE_OF(value) \
  _Generic(value, const char *: PW_STRING, int64_t: PW_INTEGER, double: PW_NUMBER, bool: PW_BOOLEAN)

// Inside pw_tool: PW_INPUT(struct greeting, PW_REQUIRED(struct greeting, name, "Whom to greet"))
#define PW_INPUT(type, ...) .input_size = sizeof(type), .fields = (pw_field[]){__VA_ARGS__, {0}}

typedef struct {
  const char *name, *description;
  // With PW_INPUT, the schema is made from a struct, and `run` gets that struct.
  size_t input_size;
  const pw_field *fields;
  // Without it, this is the input's JSON Schema, and `run` gets the JSON.
  const char *schema;
  const char *(*run)(const void *input);
} pw_tool_spec;

typedef struct {
  const char *name, *description, *prompt, *model;
  const char **tools;  // Ends in NULL. Without it the agent has its parent's.
} pw_agent_spec;

#define pw_hook(...) pw_add_hook(&(pw_hook_spec){__VA_ARGS__})
#define pw_skill(...) pw_add_skill(&(pw_skill_spec){__VA_ARGS__})
#define pw_tool(...) pw_add_tool(&(pw_tool_spec){__VA_ARGS__})
#define pw_agent(...) pw_add_agent(&(pw_agent_spec){__VA_ARGS__})
void pw_add_hook(const pw_hook_spec *hook);
void pw_add_skill(const pw_skill_spec *skill);
void pw_add_tool(const pw_tool_spec *tool);
void pw_add_agent(const pw_agent_spec *agent);

// Calls `compute` at activation only. Every later call gets the same text. Use it before adding the
// handlers that need its result.
const char *pw_once(const char *(*compute)(void));

// ---- The host

typedef enum { PW_DEBUG, PW_INFO, PW_WARN, PW_ERROR } pw_level;

// Adds a line to the call's log, which the user can see and the model cannot.
PW_PRINTF(2) void pw_log(pw_level level, const char *format, ...);

// The user's value, or else the default, of an option in the manifest's `userConfig`, as JSON.
const char *pw_option(const char *key);

pw_status pw_env(const char *name, const char **value);

// Absolute paths.
typedef struct {
  const char *package, *data, *workspace, *home;
} pw_locations;

pw_locations pw_get_locations(void);

// ---- State, which lasts across calls, sessions and updates

typedef struct {
  const char *key, *value;
  size_t size;  // Of `value`, which is followed by a NUL.
  uint64_t version;
} pw_entry;

// What must hold for a change to be made. Otherwise it gives PW_CONFLICT.
typedef plugward_plugin_state_condition_t pw_condition;
#define PW_ALWAYS ((pw_condition){.tag = PLUGWARD_PLUGIN_STATE_CONDITION_ALWAYS})
#define PW_IF_ABSENT ((pw_condition){.tag = PLUGWARD_PLUGIN_STATE_CONDITION_ABSENT})
#define PW_IF_VERSION(number) ((pw_condition){.tag = PLUGWARD_PLUGIN_STATE_CONDITION_VERSION, .val.version = number})

// PW_NOT_FOUND if there is no such entry, here and in pw_state_delete.
pw_status pw_state_get(const char *key, pw_entry *entry);
// With a `ttl_ms` above 0, the entry disappears after that long. `version` may be NULL.
pw_status pw_state_put(const char *key, const void *value, size_t size, pw_condition condition, uint64_t ttl_ms,
                       uint64_t *version);
pw_status pw_state_delete(const char *key, pw_condition condition);
// Up to `limit` entries in key order, from just past `after`. The list ends in one with no key.
pw_status pw_state_scan(const char *prefix, const char *after, uint32_t limit, pw_entry **entries);

// ---- HTTP, to the hosts in `permissions.net`

typedef struct {
  const char *method;  // GET unless given.
  const char *url;
  const pw_pair *headers;  // Ends in one with no name.
  const void *body;
  size_t size;
} pw_request;

typedef struct {
  uint16_t status;
  const pw_pair *headers;  // Ends in one with no name. Names are in lower case.
  const char *body;        // Followed by a NUL.
  size_t size;
} pw_response;

pw_status pw_http_send(pw_request request, pw_response *response);

// ---- Skills. Each list ends in an entry with no name.

pw_status pw_list_skills(pw_skill_spec **skills);
pw_status pw_read_skill(const char *name, const char **instructions);
// The package's skills/<skill>/prompts/*.md, or with NULL its prompts/*.md, as file name and text.
pw_status pw_load_prompts(const char *skill, pw_pair **prompts);

// ---- Subagents. Skills and tools may start them, given the `subagents` power.

// What is left out comes from the named agent, then from the parent.
typedef struct {
  const char *agent, *system_prompt, *model;
  const char **tools;  // Ends in NULL. It narrows the tools, and never adds one.
  uint32_t max_turns;
} pw_config;

typedef enum { PW_SUBAGENT_SUCCEEDED, PW_SUBAGENT_FAILED, PW_SUBAGENT_CANCELLED } pw_subagent_status;

typedef struct {
  pw_subagent_status status;
  const char *output, *error;
} pw_outcome;

// It is cancelled when the call ends.
typedef plugward_plugin_subagents_borrow_subagent_t pw_subagent;

pw_status pw_fork(pw_config config, pw_subagent *child);
// Returns at once, so that several children can work in parallel.
pw_status pw_subagent_run(pw_subagent child, const char *task);
pw_status pw_subagent_result(pw_subagent child, pw_outcome *outcome);
void pw_subagent_cancel(pw_subagent child);
const char *pw_describe_failure(pw_outcome outcome);

// ---- Stored sessions, given the `sessions` power. The records are those of wit/agents.wit.

typedef plugward_plugin_sessions_session_t pw_session;
typedef plugward_plugin_sessions_facet_t pw_facet;

// Newest first. The list ends in NULL.
pw_status pw_list_session_ids(const char ***ids);
pw_status pw_load_session(const char *id, pw_session *session);
pw_status pw_derive_facet(pw_session session, pw_facet *facet);
pw_status pw_get_or_derive_facet(const char *id, pw_facet *facet);

#endif
