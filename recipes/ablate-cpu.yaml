# guardsmith ablate recipe=ablate-cpu [data.root=FOLDER]
# Three small bases on one real dataset, with a step budget that two cores get through in minutes.
extends: demo
data:
  sources: [davidson]
  caps: {davidson: 1000}
  splits: {validation: 0.01, calibration: 0.02, test: 0.02}
train: {max_steps: 24, frozen_layers: 0, learning_rate: 1e-3, validate_every: 24, validation_rows: 16}
calibration: {rows: 96}
ablate:
  bases: [distilbert/distilgpt2, openai-community/gpt2, HuggingFaceTB/SmolLM2-135M-Instruct]
eval: {max_rows: 160, decode_categories: false}
