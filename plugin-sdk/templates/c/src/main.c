#include <string.h>

#include "plugward.h"

static pw_answer check(const pw_event *event) {
  const char *command = pw_json_string(pw_json_get(event->tool.input, "command"));
  if (command && strstr(command, "--no-verify")) return pw_deny("Let the commit hooks run.");
  return pw_pass();
}

void pw_register(void) { pw_hook(.event = "PreToolUse", .matcher = "Bash", .guard = true, .run = check); }
