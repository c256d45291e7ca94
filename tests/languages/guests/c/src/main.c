#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "plugward.h"

#define IS(a, b) (strcmp(a, b) == 0)
#define TRY(request) \
  if (request) return pw_fail("%s", pw_error())

static const char *first, *second, *warmed;

void pw_warm_up(void) { warmed = strdup("warm"); }

static const char *compute_first(void) {
  pw_log(PW_INFO, "activating");
  const char *word = pw_json_string(pw_option("word"));
  return word ? word : pw_fail("no word");
}

static const char *compute_second(void) { return "two\nlines"; }

static pw_answer before(const pw_event *event) {
  const char *command = pw_json_string(pw_json_get(event->tool.input, "command"));
  if (IS(command, "pass")) return pw_pass();
  if (IS(command, "ask")) return pw_ask("sure?");
  if (IS(command, "all")) {
    return (pw_answer){PW_ALLOW, .context = "c", .message = "m", .stop = "s", .updated_input = "{\"a\":1}"};
  }
  return pw_deny(pw_format("%s|%s|%s|%s|%s|%s|%s|%s", event->name, event->session_id, event->cwd,
                           event->transcript_path, event->subject, event->tool.id, event->tool.name, command));
}

static pw_answer context(const char *text) { return (pw_answer){.context = text}; }

static pw_answer after(const pw_event *event) {
  return context(event->tool.error ? event->tool.error : pw_json_string(pw_json_get(event->tool.response, "stdout")));
}

// Quoting and reading back must change nothing.
static pw_answer prompted(const pw_event *event) { return context(pw_json_string(pw_json_quote(event->prompt))); }

static pw_answer stopped(const pw_event *event) {
  return context(event->turn_end.continued ? event->turn_end.last_message : "");
}

static pw_answer started(const pw_event *) { return context(pw_json_string(pw_json_get(pw_payload(), "extra"))); }

static const char *shared(const char *) { return pw_format("%s|%s|%s", first, second, warmed); }

static const char *try_options(void) {
  const char *tags = pw_json_first(pw_option("tags")), *last = pw_json_next(tags);
  assert(!pw_json_next(last));
  return pw_format("%s|%g|%s|%s|%s", pw_json_string(pw_option("word")), pw_json_number(pw_option("count"), 0),
                   pw_json_string(tags), pw_json_string(last), pw_option("unset") ? "some" : "none");
}

static const char *try_state(void) {
  uint64_t version;
  pw_entry entry, *entries;
  TRY(pw_state_put("k/a", "\"é\"", 4, PW_IF_ABSENT, 9000, &version));
  TRY(pw_state_put("k/a", "\"ü\"", 4, PW_IF_VERSION(version), 0, NULL));
  TRY(pw_state_put("k/b", "\"b\"", 3, PW_ALWAYS, 0, NULL));
  TRY(pw_state_get("k/a", &entry));
  TRY(pw_state_scan("k/", NULL, 10, &entries));
  assert(!entries[2].key);
  bool deleted = pw_state_delete("k/b", PW_ALWAYS) == PW_OK, again = pw_state_delete("k/b", PW_ALWAYS) == PW_OK;
  return pw_format("%s|%llu|%s|%s|%d|%d", pw_json_string(entry.value), entry.version, entries[0].key, entries[1].key,
                   deleted, again);
}

static const char *try_files(const char *path) {
  const char *notes = pw_format("%s/notes", pw_get_locations().data), *names = "";
  char text[64] = {0};
  mkdir(notes, 0777);
  FILE *source = fopen(path, "r");
  if (!source) return pw_fail("%s", strerror(errno));
  FILE *copy = fopen(pw_format("%s/a", notes), "w");
  fwrite(text, 1, fread(text, 1, sizeof text, source), copy);
  fclose(copy);
  fclose(fopen(pw_format("%s/b", notes), "w"));
  remove(pw_format("%s/b", notes));
  DIR *folder = opendir(notes);
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] != '.') names = pw_format("%s%s", names, entry->d_name);
  }
  return names;
}

static const char *try_http(const char *url) {
  pw_pair headers[] = {{"x-probe", "1"}, {"content-type", "application/json"}, {0}};
  pw_response response;
  TRY(pw_http_send((pw_request){"POST", url, headers, "{\"a\":1}", 7}, &response));
  while (!IS(response.headers->name, "x-seen")) response.headers++;
  return pw_format("%d|%s|%s", response.status, response.headers->value, response.body);
}

static const char *try_skills(void) {
  pw_skill_spec *skills;
  const char *instructions;
  pw_pair *prompts;
  TRY(pw_list_skills(&skills));
  TRY(pw_read_skill(skills[0].name, &instructions));
  TRY(pw_load_prompts(NULL, &prompts));
  return pw_format("%s|%s|%s|%s|%s|%s|%s", instructions, skills[0].description, skills[0].argument_hint,
                   prompts[0].name, prompts[0].value, prompts[1].name, prompts[1].value);
}

static const char *try_subagents(void) {
  pw_subagent one, two;
  pw_outcome finished, cancelled;
  TRY(pw_fork((pw_config){"reviewer", "Be brief.", "small", (const char *[]){"Read", NULL}, 3}, &one));
  TRY(pw_fork((pw_config){0}, &two));
  TRY(pw_subagent_run(one, "one"));
  TRY(pw_subagent_run(two, "two"));
  pw_subagent_cancel(two);
  TRY(pw_subagent_result(one, &finished));
  TRY(pw_subagent_result(two, &cancelled));
  return pw_format("%s|%s", finished.output, pw_describe_failure(cancelled));
}

static const char *try_sessions(void) {
  const char **ids;
  pw_session session, other;
  pw_facet derived, cached;
  TRY(pw_list_session_ids(&ids));
  TRY(pw_load_session(ids[0], &session));
  TRY(pw_derive_facet(session, &derived));
  TRY(pw_get_or_derive_facet(ids[0], &cached));
  return pw_format("%s|%s|%llu|%u|%s", pw_text(session.turns.ptr[0].tools.ptr[0].name), pw_text(derived.first_prompt),
                   cached.started_at, cached.tool_counts.ptr[0].f1,
                   pw_load_session("other", &other) == PW_NOT_FOUND ? "none" : "some");
}

__attribute__((noinline)) static void explode(const char *why) { assert(!*why && "kaboom"); }

static const char *probe(const char *arguments) {
  static const char *const kinds[] = {"ok", "refused", "unavailable", "not-found", "invalid", "conflict", "failed"};
  const char *what = strtok(strdup(arguments), " "), *argument = strtok(NULL, ""), *text;
  if (IS(what, "log")) {
    for (pw_level level = PW_DEBUG; level <= PW_ERROR; level++) pw_log(level, "%s", argument);
    puts("printed");
    return "";
  }
  if (IS(what, "env")) {
    TRY(pw_env(argument, &text));
    return text ? text : "none";
  }
  if (IS(what, "locations")) {
    pw_locations places = pw_get_locations();
    return pw_format("%s|%s|%s|%s", places.package, places.data, places.workspace, places.home);
  }
  if (IS(what, "random")) {
    uint64_t number;
    return getentropy(&number, sizeof number) ? pw_fail("no entropy") : pw_format("%llu", number);
  }
  if (IS(what, "clock")) return pw_format("%lld", time(NULL));
  if (IS(what, "error")) return kinds[pw_read_skill(argument, &text)];
  if (IS(what, "options")) return try_options();
  if (IS(what, "state")) return try_state();
  if (IS(what, "files")) return try_files(argument);
  if (IS(what, "http")) return try_http(argument);
  if (IS(what, "skills")) return try_skills();
  if (IS(what, "subagents")) return try_subagents();
  if (IS(what, "sessions")) return try_sessions();
  if (IS(what, "crash")) explode(what);
  return pw_fail("cannot %s", what);
}

struct repeat {
  const char *text;
  int64_t times;
};

static const char *repeat(const void *fields) {
  const struct repeat *input = fields;
  const char *text = input->text;
  for (int64_t done = 1; done < input->times; done++) text = pw_format("%s%s", text, input->text);
  return text;
}

void pw_register(void) {
  first = pw_once(compute_first);
  second = pw_once(compute_second);
  pw_hook(.event = "PreToolUse", .matcher = "Bash", .timeout_ms = 5000, .guard = true, .run = before);
  pw_hook(.event = "PostToolUse", .run = after);
  pw_hook(.event = "UserPromptSubmit", .run = prompted);
  pw_hook(.event = "Stop", .run = stopped);
  pw_hook(.event = "SessionStart", .run = started);
  pw_skill(.name = "shared", .description = "Gives what activation computed.", .run = shared);
  pw_skill(.name = "probe", .description = "Tries an import.", .argument_hint = "<what>", .run = probe);
  pw_tool(.name = "repeat", .description = "Repeats text.", .run = repeat,
          PW_INPUT(struct repeat, PW_REQUIRED(struct repeat, text, "What to say"),
                   PW_OPTIONAL(struct repeat, times, "How often")));
  pw_agent(.name = "reviewer", .description = "Reviews.", .prompt = "Be kind.", .model = "small",
           .tools = (const char *[]){"Read", NULL});
}
