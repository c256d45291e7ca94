#include <string.h>

#include "plugward.h"

static const char *const DANGEROUS[] = {"rm -rf ", "push --force", "reset --hard", "mkfs", "| sh", NULL};

static pw_answer check(const pw_event *event) {
  const char *command = pw_json_string(pw_json_get(event->tool.input, "command"));
  for (const char *const *phrase = DANGEROUS; command && *phrase; phrase++) {
    if (strstr(command, *phrase)) return pw_deny(pw_format("The command contains `%s`.", *phrase));
  }
  return pw_pass();
}

void pw_register(void) { pw_hook(.event = "PreToolUse", .matcher = "Bash", .guard = true, .run = check); }
