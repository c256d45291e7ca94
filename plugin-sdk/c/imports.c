// Requests to the host.

#include <string.h>

#include "internal.h"

// An argument that the host only reads.
#define BORROW(text) (&(plugin_string_t){(uint8_t *)(text), strlen(text)})

// Calls an import whose last argument is its error, and returns from the caller if it fails.
#define TRY(import, ...)                                                \
  do {                                                                  \
    plugward_plugin_types_error_t error;                                \
    if (!plugward_plugin_##import(__VA_ARGS__, &error)) {               \
      /* Every case carries a string, and they are in pw_status's order. */ \
      return failed(PW_REFUSED + error.tag, pw_text(error.val.failed)); \
    }                                                                   \
  } while (0)

static const char *last_error = "";

const char *pw_error(void) { return last_error; }

static pw_status failed(pw_status status, const char *message) {
  last_error = message;
  return status;
}

static pw_status found_if(bool is_found) { return is_found ? PW_OK : failed(PW_NOT_FOUND, "there is no such entry"); }

static pw_pair *lift_pairs(plugin_list_tuple2_string_string_t list) {
  pw_pair *pairs = pw_allocate(list.len + 1, sizeof *pairs);
  for (size_t i = 0; i < list.len; i++) pairs[i] = (pw_pair){pw_text(list.ptr[i].f0), pw_text(list.ptr[i].f1)};
  return pairs;
}

const char *pw_option(const char *key) {
  plugin_string_t json;
  return plugward_plugin_host_get_option(BORROW(key), &json) ? pw_text(json) : NULL;
}

const char *pw_payload(void) {
  plugin_string_t json;
  return plugward_plugin_host_payload(&json) ? pw_text(json) : NULL;
}

pw_status pw_env(const char *name, const char **value) {
  plugin_option_string_t found;
  TRY(host_get_env, BORROW(name), &found);
  *value = pw_lift_optional(found);
  return PW_OK;
}

pw_locations pw_get_locations(void) {
  plugward_plugin_host_locations_t found;
  plugward_plugin_host_get_locations(&found);
  return (pw_locations){pw_text(found.package), pw_lift_optional(found.data), pw_lift_optional(found.workspace),
                        pw_lift_optional(found.home)};
}

static pw_entry lift_entry(plugward_plugin_state_entry_t entry) {
  return (pw_entry){pw_text(entry.key), pw_copy(entry.value.ptr, entry.value.len), entry.value.len, entry.version};
}

pw_status pw_state_get(const char *key, pw_entry *entry) {
  plugward_plugin_state_option_entry_t found;
  TRY(state_get, BORROW(key), &found);
  if (found.is_some) *entry = lift_entry(found.val);
  return found_if(found.is_some);
}

pw_status pw_state_put(const char *key, const void *value, size_t size, pw_condition condition, uint64_t ttl_ms,
                       uint64_t *version) {
  plugin_list_u8_t bytes = {(uint8_t *)value, size};
  TRY(state_put, BORROW(key), &bytes, &condition, ttl_ms ? &ttl_ms : NULL, version ? version : &(uint64_t){0});
  return PW_OK;
}

pw_status pw_state_delete(const char *key, pw_condition condition) {
  bool existed;
  TRY(state_delete, BORROW(key), &condition, &existed);
  return found_if(existed);
}

pw_status pw_state_scan(const char *prefix, const char *after, uint32_t limit, pw_entry **entries) {
  plugward_plugin_state_list_entry_t page;
  TRY(state_scan, BORROW(prefix), after ? BORROW(after) : NULL, limit, &page);
  *entries = pw_allocate(page.len + 1, sizeof **entries);
  for (size_t i = 0; i < page.len; i++) (*entries)[i] = lift_entry(page.ptr[i]);
  return PW_OK;
}

pw_status pw_http_send(pw_request request, pw_response *response) {
  size_t count = 0;
  while (request.headers && request.headers[count].name) count++;
  plugin_tuple2_string_string_t *headers = pw_allocate(count + 1, sizeof *headers);
  for (size_t i = 0; i < count; i++) {
    headers[i] = (plugin_tuple2_string_string_t){*BORROW(request.headers[i].name), *BORROW(request.headers[i].value)};
  }
  plugward_plugin_http_request_t sent = {*BORROW(request.method ? request.method : "GET"),
                                         *BORROW(request.url),
                                         {headers, count},
                                         {(uint8_t *)request.body, request.size}};
  plugward_plugin_http_response_t got;
  TRY(http_send, &sent, &got);
  *response = (pw_response){got.status, lift_pairs(got.headers), pw_copy(got.body.ptr, got.body.len), got.body.len};
  plugward_plugin_http_response_free(&got);
  return PW_OK;
}

pw_status pw_list_skills(pw_skill_spec **skills) {
  plugward_plugin_skills_list_skill_t list;
  TRY(skills_list_skills, &list);
  *skills = pw_allocate(list.len + 1, sizeof **skills);
  for (size_t i = 0; i < list.len; i++) {
    (*skills)[i] = (pw_skill_spec){.name = pw_text(list.ptr[i].name),
                                   .description = pw_text(list.ptr[i].description),
                                   .argument_hint = pw_lift_optional(list.ptr[i].argument_hint)};
  }
  return PW_OK;
}

pw_status pw_read_skill(const char *name, const char **instructions) {
  plugin_string_t text;
  TRY(skills_read_skill, BORROW(name), &text);
  *instructions = pw_text(text);
  return PW_OK;
}

pw_status pw_load_prompts(const char *skill, pw_pair **prompts) {
  plugin_list_tuple2_string_string_t list;
  TRY(skills_load_prompts, skill ? BORROW(skill) : NULL, &list);
  *prompts = lift_pairs(list);
  return PW_OK;
}

pw_status pw_fork(pw_config config, pw_subagent *child) {
  plugward_plugin_subagents_config_t lowered = {pw_lower_optional(config.agent),
                                                pw_lower_optional(config.system_prompt),
                                                pw_lower_names(config.tools),
                                                pw_lower_optional(config.model),
                                                {config.max_turns > 0, config.max_turns}};
  plugward_plugin_subagents_own_subagent_t owned;
  TRY(subagents_fork, &lowered, &owned);
  *child = plugward_plugin_subagents_borrow_subagent(owned);
  return PW_OK;
}

pw_status pw_subagent_run(pw_subagent child, const char *task) {
  TRY(subagents_method_subagent_run, child, BORROW(task));
  return PW_OK;
}

pw_status pw_subagent_result(pw_subagent child, pw_outcome *outcome) {
  plugward_plugin_subagents_outcome_t ended;
  TRY(subagents_method_subagent_result, child, &ended);
  *outcome = (pw_outcome){ended.status, pw_text(ended.output), pw_lift_optional(ended.error)};
  return PW_OK;
}

void pw_subagent_cancel(pw_subagent child) { plugward_plugin_subagents_method_subagent_cancel(child); }

const char *pw_describe_failure(pw_outcome outcome) {
  plugward_plugin_subagents_outcome_t lowered = {outcome.status, pw_lower(outcome.output),
                                                 pw_lower_optional(outcome.error)};
  plugin_string_t line;
  plugward_plugin_subagents_describe_failure(&lowered, &line);
  return pw_text(line);
}

pw_status pw_list_session_ids(const char ***ids) {
  plugin_list_string_t list;
  TRY(sessions_list_session_ids, &list);
  *ids = pw_allocate(list.len + 1, sizeof **ids);
  for (size_t i = 0; i < list.len; i++) (*ids)[i] = pw_text(list.ptr[i]);
  return PW_OK;
}

pw_status pw_load_session(const char *id, pw_session *session) {
  plugward_plugin_sessions_option_session_t found;
  TRY(sessions_load_session, BORROW(id), &found);
  if (found.is_some) *session = found.val;
  return found_if(found.is_some);
}

pw_status pw_derive_facet(pw_session session, pw_facet *facet) {
  TRY(sessions_derive_facet, &session, facet);
  return PW_OK;
}

pw_status pw_get_or_derive_facet(const char *id, pw_facet *facet) {
  plugward_plugin_sessions_option_facet_t found;
  TRY(sessions_get_or_derive_facet, BORROW(id), &found);
  if (found.is_some) *facet = found.val;
  return found_if(found.is_some);
}
