# guardsmith demo
# A first run on a laptop CPU, with no account. The starter set is model-written and model-labelled:
# its scores show the pipeline working and are no benchmark.
model:
  base: HuggingFaceTB/SmolLM2-135M-Instruct
prompt:
  # A small model has no idea what to say first; after these words, "safe" and "unsafe" are both likely.
  lead_in: The {{ "message" if task == "prompt" else "response" }} is
  max_content: 160
lora: {rank: 16, alpha: 32}
data:
  sources: [starter]
  splits: {validation: 0.05, calibration: 0.1, test: 0.28}
train:
  epochs: 2
  batch_size: 16
  frozen_layers: 0.67  # in so few steps, the upper third at a high rate learns more than all the layers do
  cpu_precision: auto
  learning_rate: 4e-3
  warmup_steps: 5
  verdict_weight: 0.8
  context: 0
  validate_every: 40
eval:
  robustness_rows: 0
