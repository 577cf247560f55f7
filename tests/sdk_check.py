"""Holds requests and mock replies against the official SDKs.

Each line of input is {"api", "request"} or {"api", "stream"}. Each line of output is {"error"}, or
for a stream the {"text"} that the SDK read from it.
"""

import json
import sys
from collections.abc import Iterable, Mapping

import anthropic
import httpx2
import openai
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

REQUESTS = {
    "Chat": TypeAdapter(CompletionCreateParamsStreaming),
    "Responses": TypeAdapter(ResponseCreateParamsStreaming),
    "Messages": TypeAdapter(MessageCreateParamsStreaming),
}
# The types know nothing of what each model refuses.
REFUSED = {
    "gpt-5.5": {"temperature", "top_p", "stop", "max_tokens"},
    "claude": {"temperature", "top_p", "top_k"},
    "kimi": {"temperature", "max_completion_tokens"},
}


def walk(value):
    """Lists are validated only as they are read."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        for item in value.values() if isinstance(value, Mapping) else value:
            walk(item)


def check_request(api, body):
    messages = body.get("input") or body["messages"]
    if api == "Chat" and not body["model"].startswith("gpt"):
        for message in messages:
            message.pop("reasoning_content", None)  # Moonshot's addition.
    walk(REQUESTS[api].validate_python(body, extra="forbid"))
    for prefix, fields in REFUSED.items():
        assert not (body["model"].startswith(prefix) and fields & body.keys()), fields
    assert messages[-1]["role"] == "user", "a prefill"
    for content in (message["content"] for message in messages):
        blocks = [{"text": content}] if isinstance(content, str) else content
        assert blocks and all(block.get("text", "x").strip() for block in blocks), "empty content"
    return {}


def read_stream(api, stream):
    def respond(_):
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, text=stream)

    client = (anthropic.Anthropic if api == "Messages" else openai.OpenAI)(
        api_key="none",
        base_url="http://127.0.0.1",
        http_client=httpx2.Client(transport=httpx2.MockTransport(respond)),
        max_retries=0,
        _strict_response_validation=True,
    )
    asked = [{"role": "user", "content": "x"}]
    if api == "Chat":
        chunks = client.chat.completions.create(model="m", messages=asked, stream=True)
        text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    elif api == "Responses":
        *_, last = client.responses.create(model="m", input="x", stream=True)
        final = [item for item in last.response.output if item.type == "message"][-1]
        text = "".join(part.text for part in final.content if part.type == "output_text")
    else:
        with client.messages.stream(model="m", messages=asked, max_tokens=1) as events:
            blocks = events.get_final_message().content
        text = "".join(block.text for block in blocks if block.type == "text")
    return {"text": text}


for line in sys.stdin:
    case = json.loads(line)
    try:
        if "request" in case:
            result = check_request(case["api"], case["request"])
        else:
            result = read_stream(case["api"], case["stream"])
    except Exception as error:
        result = {"error": f"{error!r}: {error.__cause__}"}
    print(json.dumps(result), flush=True)
