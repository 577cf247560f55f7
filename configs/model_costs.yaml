# List prices at the standard service tier, in US dollars for a million tokens, by the model's id.
# They are from litellm's price table, 1.115.1, read on 2026-12-29 (1.83.0 for the withdrawn Kimi
# model). Azure's US and EU zones cost 10% more.
format: 1
# Every run records this. Change it with any price.
version: "2026-12-29"
prices:
  # OpenAI
  gpt-5.4:
    input: 2.5
    cached_input: 0.25
    output: 15
    long_prompt: {above_tokens: 272000, input: 5, cached_input: 0.5, output: 22.5}
  gpt-5.4-mini: {input: 0.75, cached_input: 0.075, output: 4.5}
  gpt-5.5:
    input: 5
    cached_input: 0.5
    output: 30
    long_prompt: {above_tokens: 272000, input: 10, cached_input: 1, output: 45}
  gpt-5.5-cyber: {input: 12.5, cached_input: 1.25, output: 75}
  gpt-5.6:
    input: 5
    cached_input: 0.5
    cache_write: 6.25
    output: 30
    long_prompt: {above_tokens: 272000, input: 10, cached_input: 1, cache_write: 12.5, output: 45}
  gpt-5.6-sol:
    input: 5
    cached_input: 0.5
    cache_write: 6.25
    output: 30
    long_prompt: {above_tokens: 272000, input: 10, cached_input: 1, cache_write: 12.5, output: 45}
  gpt-5.6-terra:
    input: 2
    cached_input: 0.2
    cache_write: 2.5
    output: 12
    long_prompt: {above_tokens: 272000, input: 4, cached_input: 0.4, cache_write: 5, output: 18}
  gpt-5.6-luna:
    input: 0.2
    cached_input: 0.02
    cache_write: 0.25
    output: 1.2
    long_prompt: {above_tokens: 272000, input: 0.4, cached_input: 0.04, cache_write: 0.5, output: 1.8}
  gpt-5.6-cyber:
    input: 12.5
    cached_input: 1.25
    cache_write: 15.625
    output: 75
    long_prompt: {above_tokens: 272000, input: 25, cached_input: 2.5, cache_write: 31.25, output: 112.5}
  gpt-6-astra:
    input: 10
    cached_input: 1
    cache_write: 12.5
    output: 50
    long_prompt: {above_tokens: 272000, input: 20, cached_input: 2, cache_write: 25, output: 75}
  gpt-6-sol:
    input: 2
    cached_input: 0.2
    cache_write: 2.5
    output: 10
    long_prompt: {above_tokens: 272000, input: 4, cached_input: 0.4, cache_write: 5, output: 15}
  gpt-6-luna:
    input: 0.1
    cached_input: 0.01
    cache_write: 0.125
    output: 0.5
    long_prompt: {above_tokens: 272000, input: 0.2, cached_input: 0.02, cache_write: 0.25, output: 0.75}
  gpt-6-cyber:
    input: 20
    cached_input: 2
    cache_write: 25
    output: 100
    long_prompt: {above_tokens: 272000, input: 40, cached_input: 4, cache_write: 50, output: 150}
  gpt-6.1-sol:
    input: 2
    cached_input: 0.1
    cache_write: 2.5
    output: 10
    long_prompt: {above_tokens: 272000, input: 4, cached_input: 0.2, cache_write: 5, output: 15}
  gpt-6.1-terra:
    input: 1
    cached_input: 0.05
    cache_write: 1.25
    output: 5
    long_prompt: {above_tokens: 272000, input: 2, cached_input: 0.1, cache_write: 2.5, output: 7.5}
  gpt-6.2-astra:
    input: 8
    cached_input: 0.4
    cache_write: 10
    output: 40
    long_prompt: {above_tokens: 272000, input: 16, cached_input: 0.8, cache_write: 20, output: 60}
  gpt-6.2-sol:
    input: 2
    cached_input: 0.1
    cache_write: 2.5
    output: 10
    long_prompt: {above_tokens: 272000, input: 4, cached_input: 0.2, cache_write: 5, output: 15}
  gpt-6.3-astra:
    input: 8
    cached_input: 0.4
    cache_write: 10
    output: 40
    long_prompt: {above_tokens: 272000, input: 16, cached_input: 0.8, cache_write: 20, output: 60}
  # Anthropic
  claude-haiku-4-5: {input: 1, cached_input: 0.1, cache_write: 1.25, output: 5}
  claude-haiku-5-5:
    input: 0.1
    cached_input: 0.01
    cache_write: 0.125
    output: 0.5
    long_prompt: {above_tokens: 100000, input: 0.5, cached_input: 0.05, cache_write: 0.625, output: 2.5}
  claude-sonnet-4-6: {input: 3, cached_input: 0.3, cache_write: 3.75, output: 15}
  claude-sonnet-5: {input: 2, cached_input: 0.2, cache_write: 2.5, output: 10}
  claude-sonnet-5-5: {input: 2, cached_input: 0.1, cache_write: 2.5, output: 10}
  claude-opus-4-6: {input: 5, cached_input: 0.5, cache_write: 6.25, output: 25}
  claude-opus-4-7: {input: 5, cached_input: 0.5, cache_write: 6.25, output: 25}
  claude-opus-4-8: {input: 5, cached_input: 0.5, cache_write: 6.25, output: 25}
  claude-opus-5: {input: 5, cached_input: 0.5, cache_write: 6.25, output: 25}
  claude-opus-5-5: {input: 4, cached_input: 0.2, cache_write: 5, output: 20}
  claude-fable-5: {input: 10, cached_input: 1, cache_write: 12.5, output: 50}
  claude-fable-5-1: {input: 10, cached_input: 0.25, cache_write: 12.5, output: 50}
  claude-fable-5-2: {input: 8, cached_input: 0.2, cache_write: 10, output: 40}
  claude-mythos-5: {input: 10, cached_input: 1, cache_write: 12.5, output: 50}
  claude-mythos-5-1: {input: 10, cached_input: 0.25, cache_write: 12.5, output: 50}
  claude-mythos-5-2: {input: 8, cached_input: 0.2, cache_write: 10, output: 40}
  # Google
  gemini-3.1-pro-preview:
    input: 2
    cached_input: 0.2
    output: 12
    long_prompt: {above_tokens: 200000, input: 4, cached_input: 0.4, output: 18}
  gemini-3.5-flash-lite: {input: 0.3, cached_input: 0.03, output: 2.5}
  gemini-3.5-flash: {input: 1.5, cached_input: 0.15, output: 9}
  gemini-3.6-flash: {input: 0.75, cached_input: 0.075, output: 3.75}
  gemini-3.7-flash: {input: 0.75, cached_input: 0.075, output: 3.75}
  gemini-3.8-flash: {input: 0.75, cached_input: 0.075, output: 3.75}
  gemini-4-carbon: {input: 4, cached_input: 0.2, output: 20}
  gemini-4-hydrogen: {input: 1.5, cached_input: 0.075, output: 7.5}
  gemini-4-neon: {input: 3, cached_input: 0.15, output: 15}
  # Moonshot
  kimi-k2-0711-preview: {input: 0.6, cached_input: 0.15, output: 2.5}
  kimi-k2.6: {input: 0.95, cached_input: 0.16, output: 4}
  kimi-k3: {input: 3, cached_input: 0.3, output: 15}
  # Bedrock
  anthropic.claude-opus-4-7: {input: 5.5, cached_input: 0.55, cache_write: 6.875, output: 27.5}
  openai.gpt-5.5:
    input: 5.5
    cached_input: 0.55
    output: 33
    long_prompt: {above_tokens: 272000, input: 11, cached_input: 1.1, output: 49.5}
