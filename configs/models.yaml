# Models that `--models` can name. `--models-file` adds to these, and replaces any of the same name.
format: 1
models:
  # Whichever model a server on this host's port 8080 has loaded, such as llama.cpp's llama-server.
  local:
    api: openai-chat
    base_url: http://127.0.0.1:8080/v1
    model: local
