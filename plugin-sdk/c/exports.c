// Registration, and the component's exports.
//
// pw_register runs in every instance. During activation each entry is recorded. In any other call
// entries are only counted, and the one that the host asked for runs on the spot.

#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define ENTRIES_CHANGED "the plugin registered other handlers than at activation; use pw_once to decide"

// Makes room for one more at the end of a generated list, and is that element.
#define APPEND(list) (*((list).ptr = resized((list).ptr, ++(list).len * sizeof *(list).ptr), &(list).ptr[(list).len - 1]))

static struct {
  enum { ACTIVATE, HOOK, SKILL, TOOL, DONE } wanted;
  uint32_t ahead;  // How many entries of the wanted kind are still to pass.
  pw_event event;
  const char *input;
  pw_answer answer;
  const char *output;
  plugin_list_u8_t unread;  // The texts of pw_once that are still to come, each ending in NUL.
  exports_plugward_plugin_handlers_registration_t registration;
} call;

static void *resized(void *memory, size_t size) {
  if (!(memory = realloc(memory, size))) abort();
  return memory;
}

static bool is_wanted(unsigned kind) {
  if (pw_failure || call.wanted != kind || call.ahead-- > 0) return false;
  call.wanted = DONE;
  return true;
}

void pw_add_hook(const pw_hook_spec *hook) {
  if (call.wanted == ACTIVATE) {
    APPEND(call.registration.hooks) = (plugward_plugin_hooks_hook_t){
        pw_lower(hook->event), pw_lower_optional(hook->matcher), {hook->timeout_ms > 0, hook->timeout_ms}, hook->guard};
  } else if (is_wanted(HOOK)) {
    call.answer = hook->run(&call.event);
  }
}

void pw_add_skill(const pw_skill_spec *skill) {
  if (call.wanted == ACTIVATE) {
    APPEND(call.registration.skills) = (plugward_plugin_skills_skill_t){
        pw_lower(skill->name), pw_lower(skill->description), pw_lower_optional(skill->argument_hint)};
  } else if (is_wanted(SKILL)) {
    call.output = skill->run(call.input);
  }
}

void pw_add_tool(const pw_tool_spec *tool) {
  if (call.wanted == ACTIVATE) {
    const char *schema = tool->fields ? pw_schema_of(tool->fields) : tool->schema;
    APPEND(call.registration.tools) = (exports_plugward_plugin_handlers_tool_t){
        pw_lower(tool->name), pw_lower(tool->description), pw_lower(schema ? schema : "{\"type\":\"object\"}")};
  } else if (is_wanted(TOOL)) {
    const void *input = tool->fields ? pw_read_fields(tool->fields, tool->input_size, call.input) : call.input;
    if (!pw_failure) call.output = tool->run(input);
  }
}

void pw_add_agent(const pw_agent_spec *agent) {
  if (call.wanted != ACTIVATE) return;
  APPEND(call.registration.agents) =
      (plugward_plugin_subagents_agent_t){pw_lower(agent->name), pw_lower(agent->description), pw_lower(agent->prompt),
                                          pw_lower_names(agent->tools), pw_lower_optional(agent->model)};
}

const char *pw_once(const char *(*compute)(void)) {
  if (call.wanted == ACTIVATE) {
    plugin_string_t text = pw_lower(compute());
    plugin_list_u8_t *shared = &call.registration.shared;
    shared->ptr = resized(shared->ptr, shared->len + text.len + 1);
    memcpy(shared->ptr + shared->len, text.ptr, text.len + 1);
    shared->len += text.len + 1;
    return (const char *)text.ptr;
  }
  if (call.unread.len == 0) {
    if (!pw_failure) pw_failure = ENTRIES_CHANGED;
    return "";
  }
  const char *text = (const char *)call.unread.ptr;
  size_t size = strlen(text) + 1;
  call.unread = (plugin_list_u8_t){call.unread.ptr + size, call.unread.len - size};
  return text;
}

__attribute__((weak)) void pw_warm_up(void) {}

void exports_plugin_wizer_initialize(void) { pw_warm_up(); }

// The linker makes this. It runs in each call and not before the snapshot, since libc opens its folders in it.
void __wasm_call_ctors(void);

static bool run(unsigned wanted, uint32_t index, plugin_list_u8_t shared, plugin_string_t *error) {
  __wasm_call_ctors();
  call.wanted = wanted;
  call.ahead = index;
  call.unread = shared;
  pw_register();
  if (!pw_failure && call.wanted != ACTIVATE && call.wanted != DONE) pw_failure = ENTRIES_CHANGED;
  if (pw_failure) *error = pw_lower(pw_failure);
  return !pw_failure;
}

static pw_event lift_event(const plugward_plugin_hooks_event_t *event) {
  pw_event lifted = {.name = pw_text(event->name),
                     .session_id = pw_text(event->session_id),
                     .cwd = pw_lift_optional(event->cwd),
                     .transcript_path = pw_lift_optional(event->transcript_path),
                     .subject = pw_lift_optional(event->subject)};
  const plugward_plugin_hooks_detail_t *detail = &event->detail;
  if (detail->tag == PLUGWARD_PLUGIN_HOOKS_DETAIL_TOOL) {
    lifted.tool.name = pw_text(detail->val.tool.name);
    lifted.tool.input = pw_text(detail->val.tool.input);
    lifted.tool.id = pw_lift_optional(detail->val.tool.id);
    lifted.tool.response = pw_lift_optional(detail->val.tool.response);
    lifted.tool.error = pw_lift_optional(detail->val.tool.error);
  } else if (detail->tag == PLUGWARD_PLUGIN_HOOKS_DETAIL_PROMPT) {
    lifted.prompt = pw_text(detail->val.prompt);
  } else if (detail->tag == PLUGWARD_PLUGIN_HOOKS_DETAIL_STOP) {
    lifted.turn_end.continued = detail->val.stop.continued;
    lifted.turn_end.last_message = pw_lift_optional(detail->val.stop.last_message);
  }
  return lifted;
}

bool exports_plugward_plugin_handlers_activate(exports_plugward_plugin_handlers_registration_t *registration,
                                               plugin_string_t *error) {
  if (!run(ACTIVATE, 0, (plugin_list_u8_t){0}, error)) return false;
  *registration = call.registration;
  return true;
}

bool exports_plugward_plugin_handlers_handle_hook(uint32_t index, plugin_list_u8_t *shared,
                                                  plugward_plugin_hooks_event_t *event,
                                                  plugward_plugin_hooks_answer_t *answer, plugin_string_t *error) {
  call.event = lift_event(event);
  if (!run(HOOK, index, *shared, error)) return false;
  plugin_option_string_t updated_input = pw_lower_optional(call.answer.updated_input);
  *answer = (plugward_plugin_hooks_answer_t){.decision = call.answer.decision,
                                             .reason = pw_lower_optional(call.answer.reason),
                                             .context = pw_lower_optional(call.answer.context),
                                             .message = pw_lower_optional(call.answer.message),
                                             .updated_input = {updated_input.is_some, updated_input.val},
                                             .stop = pw_lower_optional(call.answer.stop)};
  return true;
}

static bool run_on_text(unsigned wanted, uint32_t index, plugin_list_u8_t *shared, plugin_string_t *input,
                        plugin_string_t *output, plugin_string_t *error) {
  call.input = pw_text(*input);
  if (!run(wanted, index, *shared, error)) return false;
  *output = pw_lower(call.output);
  return true;
}

bool exports_plugward_plugin_handlers_run_skill(uint32_t index, plugin_list_u8_t *shared, plugin_string_t *arguments,
                                                plugin_string_t *output, plugin_string_t *error) {
  return run_on_text(SKILL, index, shared, arguments, output, error);
}

bool exports_plugward_plugin_handlers_call_tool(uint32_t index, plugin_list_u8_t *shared, plugin_string_t *input,
                                                plugin_string_t *output, plugin_string_t *error) {
  return run_on_text(TOOL, index, shared, input, output, error);
}
