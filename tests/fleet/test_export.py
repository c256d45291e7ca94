"""The audit log's export, as OpenTelemetry's own protocol classes decode it."""

import json
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_INFO
from user import User


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        # This raises on any field, type or name that the protocol does not have.
        request = json_format.Parse(self.rfile.read(int(self.headers["Content-Length"])), ExportLogsServiceRequest())
        is_taken = self.server.is_up and (self.path, self.headers["Authorization"]) == ("/v1/logs", "Bearer key")
        if is_taken:
            self.server.records += request.resource_logs[0].scope_logs[0].log_records
        self.send_response(200 if is_taken else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


class Export(unittest.TestCase):
    def test_a_collector_that_was_away_gets_every_entry_once(self):
        collector = self.enterContext(HTTPServer(("127.0.0.1", 0), Handler))
        collector.records, collector.is_up = [], False
        threading.Thread(target=collector.serve_forever).start()
        self.addCleanup(collector.shutdown)
        user = self.enterContext(User({}))
        user.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
        user.env["OTEL_EXPORTER_OTLP_HEADERS"] = "Authorization=Bearer%20key"

        user.run("trust")
        self.assertIn("it answered 503", user.run("audit", "export").stderr)
        collector.is_up = True
        self.assertEqual(user.run("audit", "export").stdout, "Sent 1 entries.\n")
        user.run("plugin", "grant", "user-settings", "--env", "TEAM_KEY")
        self.assertEqual(user.run("audit", "export").stdout, "Sent 1 entries.\n")

        self.assertEqual([it.event_name for it in collector.records], ["plugward.trusted", "plugward.granted"])
        record, logged = collector.records[1], json.loads(user.run("audit", "--json").stdout)[1]
        self.assertEqual(
            (record.body.string_value, record.severity_number), ("granted env TEAM_KEY", SEVERITY_NUMBER_INFO)
        )
        attributes = {it.key: it.value for it in record.attributes}
        self.assertEqual(attributes["plugward.id"].int_value, logged["id"])
        for key, field in [("plugward.hash", "hash"), ("user.name", "user"), ("host.name", "machine")]:
            self.assertEqual(attributes[key].string_value, logged[field])
        permission = attributes["plugward.permissions"].array_value.values[0].kvlist_value.values
        self.assertEqual([it.value.string_value for it in permission], ["env", "TEAM_KEY"])
