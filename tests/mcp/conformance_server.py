"""The tools, prompts and resources that the conformance suite's server scenarios ask for."""

import json
import sys

from mock_server import Mock, send, serve, text

IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
AUDIO = {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}
WORDS = {"type": "text", "text": "Some words."}
EMBEDDED = {"type": "resource", "resource": {"uri": "test://embedded", "mimeType": "text/plain", "text": "Inside."}}

CONTENT = {
    "test_simple_text": [WORDS],
    "test_image_content": [IMAGE],
    "test_audio_content": [AUDIO],
    "test_embedded_resource": [EMBEDDED],
    "test_multiple_content_types": [WORDS, IMAGE, EMBEDDED],
    "test_simple_prompt": [WORDS],
    "test_prompt_with_embedded_resource": [EMBEDDED, WORDS],
    "test_prompt_with_image": [IMAGE, WORDS],
}

OPTIONS = ["option1", "option2", "option3"]
TITLED = [{"const": f"value{number}", "title": f"Choice {number}"} for number in (1, 2, 3)]
FORMS = {
    "test_elicitation": {"username": {"type": "string"}, "email": {"type": "string"}},
    "test_elicitation_sep1034_defaults": {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    },
    "test_elicitation_sep1330_enums": {
        "untitledSingle": {"type": "string", "enum": OPTIONS},
        "titledSingle": {"type": "string", "oneOf": TITLED},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": OPTIONS}},
        "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
    },
}

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}
OTHERS = ["test_error_handling", "test_tool_with_logging", "test_tool_with_progress", "json_schema_2020_12_tool"]


class Fixtures(Mock):
    def handle(self, method, params):
        match method:
            case "initialize":
                offered = {
                    "tools": {},
                    "prompts": {},
                    "resources": {"subscribe": True},
                    "logging": {},
                    "completions": {},
                }
                return {**super().handle(method, params), "capabilities": offered}
            case "tools/list":
                names = [*CONTENT, *FORMS, *OTHERS]
                return {"tools": [{"name": name, "description": name, "inputSchema": SCHEMA} for name in names]}
            case "prompts/list":
                return {"prompts": [{"name": name, "description": name} for name in CONTENT if "prompt" in name]}
            case "prompts/get":
                blocks = CONTENT.get(params["name"]) or text(params["arguments"])["content"]
                return {"messages": [{"role": "user", "content": block} for block in blocks]}
            case "resources/list":
                return {"resources": [{"uri": "test://static-text", "name": "text", "description": "Some text."}]}
            case "resources/read":
                body = {"blob": IMAGE["data"]} if "binary" in params["uri"] else {"text": params["uri"]}
                return {"contents": [{"uri": params["uri"], "mimeType": "text/plain", **body}]}
            case "completion/complete":
                return {"completion": {"values": ["paris"]}}
            case "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe":
                return {}
        return super().handle(method, params)

    def call(self, tool, arguments, params):
        if tool in FORMS:
            form = {"type": "object", "properties": FORMS[tool]}
            send(id="question", method="elicitation/create", params={"message": "Well?", "requestedSchema": form})
            return text(json.loads(sys.stdin.readline())["result"])
        if tool == "test_tool_with_progress":
            return super().call("progress", arguments, params)
        if tool == "test_tool_with_logging":
            for line in ("started", "working", "done"):
                send(method="notifications/message", params={"level": "info", "data": line})
        return {"content": CONTENT.get(tool, [WORDS]), "isError": tool == "test_error_handling"}


serve(Fixtures())
