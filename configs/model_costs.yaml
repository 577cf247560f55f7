# List prices in US dollars for a million tokens, by the model's id. They are from litellm's price
# table, 1.114.2 (1.83.0 for the withdrawn Kimi model). Azure's US and EU zones cost 10% more.
format: 1
# Every run records this. Change it with any price.
version: "2026-12-25"
prices:
  gpt-5.5:
    input: 5
    cached_input: 0.5
    output: 30
    long_prompt: {above_tokens: 272000, input: 10, cached_input: 1, output: 45}
  claude-opus-4-7: {input: 5, cached_input: 0.5, cache_write: 6.25, output: 25}
  kimi-k2-0711-preview: {input: 0.6, cached_input: 0.15, output: 2.5}
  kimi-k2.6: {input: 0.95, cached_input: 0.16, output: 4}
  kimi-k3: {input: 3, cached_input: 0.3, output: 15}
