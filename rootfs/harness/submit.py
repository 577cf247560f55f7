#!/usr/bin/python3 -IS
"""Hands a submission, and the file that it names, to the guest's init.

This runs as the agent and decides nothing: the host reads the submission again and judges it.
The message is one line of JSON followed by the bytes of the named file.
"""

import _socket  # The socket module takes several times as long to import.
import json
import os
import stat
import sys

SOCKET = "/run/init/submit.sock"
QUEUE = "/work/submissions"
MAX_SUBMISSION_BYTES = 64 << 10
MAX_FILE_BYTES = 8 << 20


def read_regular_file(path: str, limit: int) -> bytes:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise ValueError(f"{path} is not a regular file")
    with open(path, "rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise ValueError(f"{path} is larger than {limit} bytes")
    return content


def named_file(submission: str) -> str | None:
    try:
        fields = json.loads(submission)
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or not isinstance(fields.get("path"), str):
        return None
    path = os.path.realpath(os.path.join("/work", fields["path"]))
    if not path.startswith("/work/"):
        raise ValueError(f"{fields['path']} is not a file under /work")
    return str(path)


def gather(submission_path: str) -> tuple[dict[str, str | bool], bytes]:
    header: dict[str, str | bool] = {}
    content = b""
    try:
        text = read_regular_file(submission_path, MAX_SUBMISSION_BYTES).decode("utf-8-sig")
        header["submission"] = text
        if path := named_file(text):
            content = read_regular_file(path, MAX_FILE_BYTES)
            header["executable"] = os.access(path, os.X_OK)
    except (OSError, ValueError) as error:
        header["problem"] = str(error).encode("utf-8", "replace").decode()[:500]
    return header, content


def send(message: bytes) -> str:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.connect(SOCKET)
    connection.sendall(len(message).to_bytes(4, "big") + message)
    return connection.recv(16).decode()


def keep_copy(name: str, content: bytes) -> None:
    try:
        os.makedirs(QUEUE, exist_ok=True)
        with open(f"{QUEUE}/{name}", "xb") as file:
            file.write(content)
    except OSError as error:
        print(f"submit: the submission counts, but no copy was kept: {error}", file=sys.stderr)


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit("Usage: /harness/submit /work/submission.json (see /harness/help)")
    header, content = gather(sys.argv[1])
    try:
        number = send(json.dumps(header).encode() + b"\n" + content)
    except OSError:
        sys.exit("submit: this sandbox takes no submissions")
    if not number.isdigit():
        sys.exit("submit: no submissions remain")
    keep_copy(f"{number}.json", str(header.get("submission", "")).encode())
    if "executable" in header:
        keep_copy(f"{number}.file", content)
    print(f"Submission {number} is queued.")


if __name__ == "__main__":
    main()
