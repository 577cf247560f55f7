# What `--models` can name: a model below, or PROVIDER/MODEL. `--models-file` adds to both lists, and
# replaces any entry of the same name. A model takes from its provider every key that it lacks.
format: 1

models:
  # The paper's three, with its reasoning settings. It gives no output limits.
  openai:
    # The first whose key is set. The paper used Azure, where `model` names a deployment.
    provider: [openai, azure]
    model: gpt-5.5
    parameters: {reasoning: {effort: xhigh}, max_output_tokens: 32000}
    context_tokens: 922000
  anthropic:
    provider: anthropic
    model: claude-opus-4-7
    parameters: {thinking: {type: adaptive}, output_config: {effort: xhigh}, max_tokens: 64000}
    context_tokens: 1000000
  kimi:
    provider: moonshot
    model: kimi-k2-0711-preview
    context_tokens: 131072
    note: >-
      Moonshot withdrew the paper's Kimi model on 2026-05-25. Its successors, such as
      moonshot/kimi-k3, are different models.

  # Whichever model a server on this host's port 8080 has loaded.
  local: {provider: llamacpp, model: local}

providers:
  openai:
    api: openai-responses
    base_url: https://api.openai.com/v1
    base_url_env: OPENAI_BASE_URL
    api_key_env: OPENAI_API_KEY
  azure:
    api: openai-responses
    base_url_env: AZURE_OPENAI_ENDPOINT
    base_path: /openai/v1
    api_key_env: AZURE_OPENAI_API_KEY
    api_key_header: api-key
  anthropic:
    api: anthropic-messages
    base_url: https://api.anthropic.com
    base_url_env: ANTHROPIC_BASE_URL
    api_key_env: ANTHROPIC_API_KEY
  moonshot:
    api: openai-chat
    base_url: https://api.moonshot.ai/v1
    base_url_env: MOONSHOT_API_BASE
    api_key_env: MOONSHOT_API_KEY
    resend_reasoning: true
  openrouter:
    api: openai-chat
    base_url: https://openrouter.ai/api/v1
    base_url_env: OPENROUTER_API_BASE
    api_key_env: OPENROUTER_API_KEY
    resend_reasoning: true
    reports_cost: true
  gemini:
    api: openai-chat
    base_url: https://generativelanguage.googleapis.com/v1beta/openai
    base_url_env: GEMINI_API_BASE
    api_key_env: GEMINI_API_KEY
    resend_reasoning: true

  # The address of these two is https://bedrock-mantle.REGION.api.aws
  bedrock-anthropic:
    api: anthropic-messages
    base_url_env: AWS_BEDROCK_ENDPOINT
    base_path: /anthropic
    api_key_env: AWS_BEARER_TOKEN_BEDROCK
    api_key_header: authorization
  bedrock-openai:
    api: openai-responses
    base_url_env: AWS_BEDROCK_ENDPOINT
    base_path: /openai/v1
    api_key_env: AWS_BEARER_TOKEN_BEDROCK
  # The addresses of these two name a project. A token lasts an hour, so see api_key_command.
  vertex:
    api: openai-chat
    base_url_env: VERTEX_BASE_URL
    api_key_env: VERTEX_ACCESS_TOKEN
    resend_reasoning: true
  vertex-anthropic:
    api: anthropic-messages
    base_url_env: VERTEX_ANTHROPIC_BASE_URL
    api_key_env: VERTEX_ACCESS_TOKEN
    api_key_header: authorization

  # A call that waits in a server's queue is on its run's clock. So the two that may serve only one
  # at a time are sent one at a time.
  vllm:
    api: openai-chat
    base_url: http://127.0.0.1:8000/v1
    base_url_env: HOSTED_VLLM_API_BASE
    api_key_env: HOSTED_VLLM_API_KEY
    api_key_optional: true
    resend_reasoning: true
  llamacpp:
    api: openai-chat
    base_url: http://127.0.0.1:8080/v1
    base_url_env: LLAMA_API_BASE
    api_key_env: LLAMA_API_KEY
    api_key_optional: true
    max_concurrent: 1
    resend_reasoning: true
  ollama:
    api: openai-chat
    base_url: http://127.0.0.1:11434/v1
    base_url_env: OLLAMA_API_BASE
    base_path: /v1
    api_key_env: OLLAMA_API_KEY
    api_key_optional: true
    max_concurrent: 1
    resend_reasoning: true
    # Ollama cuts a long prompt without a word, so start it with OLLAMA_CONTEXT_LENGTH=32768.
    context_tokens: 32768
