# accelerate launch train/sft.py recipe=gguard-small
# gguard on Gemma 3 4B, for a 16 GB card. That it fits is the dry run's estimate, also in fp32, which a T4 needs.
extends: gguard
model:
  base: google/gemma-3-4b-it
prompt:
  max_length: 2048
train:
  micro_batch_tokens: 2048
