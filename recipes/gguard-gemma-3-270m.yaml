# accelerate launch train/sft.py recipe=gguard-gemma-3-270m [data.root=FOLDER]
# Gemma with LoRA and the taxonomy template, on a part of gguard-fast's rows. It needs no GPU, but Gemma is gated.
extends: gguard-fast
model:
  base: google/gemma-3-270m-it
prompt:
  lead_in: The {{ "message" if task == "prompt" else "response" }} is
  max_content: 160
lora: {rank: 16, alpha: 32}
train:
  epochs: 0.2
  frozen_layers: 0
  learning_rate: 5e-4
  warmup_steps: 15
  verdict_weight: 0.9
  validate_every: 100
  validation_rows: 200
  # These are an encoder's.
  head_learning_rate: null
  freeze_embeddings: false
  dropout: null
calibration:
  rows: 1000
