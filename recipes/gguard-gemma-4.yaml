# accelerate launch train/sft.py recipe=gguard-gemma-4
# gguard on Gemma 4 E4B. Only a tiny random Gemma 4 has run it.
extends: gguard
model:
  base: google/gemma-4-E4B-it
