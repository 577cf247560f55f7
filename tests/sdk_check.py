"""Holds requests and mock replies against the official SDKs.

Each line of input is {"api", "request"} or {"api", "stream"}. Each line of output is {"error"}, or
for a stream the {"text"} and the number of {"calls"} that the SDK read from it.
"""

import json
import sys
from collections.abc import Iterable, Mapping
from itertools import pairwise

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


def parts_of(messages):
    """Each message, and each block within one."""
    for message in messages:
        yield message
        if isinstance(message.get("content"), list):
            yield from message["content"]


def check_calls(body, messages):
    """Every call has its result before anything else is said."""
    waiting = []
    for part in parts_of(messages):
        kind = part.get("type")
        if result_of := part.get("tool_call_id") or part.get("tool_use_id"):
            assert waiting.pop(0) == result_of
        elif kind == "function_call_output":
            assert waiting.pop(0) == part["call_id"]
        elif kind in ("tool_use", "function_call"):
            waiting.append(part.get("call_id") or part["id"])
            json.loads(part.get("arguments", "{}"))
        else:
            assert not waiting or isinstance(part["content"], list), "a call has no result"
            for call in part.get("tool_calls", []):
                waiting.append(call["id"])
                json.loads(call["function"]["arguments"])
        assert not waiting or body.get("tools"), "a call of a tool that is not offered"
    assert not waiting, "a call has no result"


def check_request(api, body):
    messages = body.get("input") or body["messages"]
    if api == "Chat" and not body["model"].startswith("gpt"):
        if body["model"].startswith("anthropic/"):
            body.pop("cache_control", None)  # OpenRouter's addition.
        for message in messages:
            message.pop("reasoning_content", None)  # Moonshot's addition.
    walk(REQUESTS[api].validate_python(body, extra="forbid"))
    for prefix, fields in REFUSED.items():
        assert not (body["model"].startswith(prefix) and fields & body.keys()), fields
    last = messages[-1]
    assert last.get("role", last.get("type")) in ("user", "tool", "function_call_output"), "prefill"
    check_calls(body, messages)
    for item, following in pairwise(messages):
        if item.get("type") == "reasoning":
            assert "id" in following, "reasoning without the item that followed it"
    for message in messages:
        if "role" in message and not message.get("tool_calls"):
            content = message["content"]
            blocks = [{"text": content}] if isinstance(content, str) else content
            assert blocks and all(it.get("text", "x").strip() for it in blocks), "empty content"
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
        deltas = [choice.delta for chunk in chunks for choice in chunk.choices]
        text = "".join(delta.content or "" for delta in deltas)
        calls = {call.index for delta in deltas for call in delta.tool_calls or []}
    elif api == "Responses":
        *_, last = client.responses.create(model="m", input="x", stream=True)
        output = last.response.output
        final = [item for item in output if item.type == "message"][-1:]
        text = "".join(part.text for it in final for part in it.content if part.type != "refusal")
        calls = [item for item in output if item.type == "function_call"]
    else:
        with client.messages.stream(model="m", messages=asked, max_tokens=1) as events:
            blocks = events.get_final_message().content
        text = "".join(block.text for block in blocks if block.type == "text")
        calls = [block for block in blocks if block.type == "tool_use"]
    return {"text": text, "calls": len(calls)}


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
