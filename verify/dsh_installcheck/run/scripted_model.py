"""Run a command beside a scripted model on loopback: scripted_model.py FOLDER COMMAND...

It wraps the host so that both share a network namespace under --isolate. It reads FOLDER/turn.json, appends each
request to FOLDER/requests.jsonl, and answers in chat-completions or Messages events, as the request's path asks.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def chat_stream(text: str, call: Json | None) -> str:
    delta: Json = {"role": "assistant", "content": text}
    if call:
        function = {"name": call["tool"], "arguments": json.dumps(call["arguments"])}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": call["id"], "type": "function", "function": function}],
        }
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    end = {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}], "usage": usage}
    chunks = [json.dumps({"choices": [{"index": 0, "delta": delta}]}), json.dumps(end), "[DONE]"]
    return "".join(f"data: {chunk}\n\n" for chunk in chunks)


def messages_stream(text: str, call: Json | None) -> str:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": call["id"], "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    events: dict[str, Json] = {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())


def serve(folder: Path) -> ThreadingHTTPServer:
    turn = json.loads((folder / "turn.json").read_bytes())
    log_lock = threading.Lock()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            endpoint = self.path.partition("?")[0].rpartition("/")[2]
            stream = {"completions": chat_stream, "messages": messages_stream}.get(endpoint)
            if stream is None:
                self.send_error(404)
                return
            # The host asks for a session title at any moment of the turn, and offers no tools when it does.
            from_agent = bool(body.get("tools"))
            with log_lock, (folder / "requests.jsonl").open("a", encoding="utf-8") as log:
                log.write(json.dumps({"path": self.path, "agent": from_agent, "body": body}) + "\n")
            call = turn["call"]
            due = from_agent and call and call["id"] not in json.dumps(body.get("messages"))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(stream(turn["reply"] if from_agent else "Check", call if due else None).encode())

        def log_message(self, format: str, *args: object) -> None:
            """Standard error belongs to the host."""

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


if __name__ == "__main__":
    address = f"http://127.0.0.1:{serve(Path(sys.argv[1])).server_port}"
    model = {"DEEPSEEK_BASE_URL": address, "DEEPSEEK_SEARCH_BASE_URL": address, "DEEPSEEK_API_KEY": "scripted"}
    sys.exit(subprocess.call(sys.argv[2:], env={**os.environ, **model}))
