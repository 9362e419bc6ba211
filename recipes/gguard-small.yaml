# accelerate launch train/sft.py recipe=gguard-small
# gguard on Gemma 3 4B, meant for a 16 GB card. That it fits is unchecked, so read the dry run's estimate first.
extends: gguard
model:
  base: google/gemma-3-4b-it
prompt:
  max_length: 2048
train:
  micro_batch_tokens: 2048
