# accelerate launch train/sft.py recipe=gguard-distil [data.unlabelled=[logs.jsonl]]
# A trained gguard teaches gguard-fast's encoder. The teacher needs a GPU, and this recipe has not been run with it.
extends: gguard-fast
train:
  teacher: runs/gguard
  teacher_weight: 0.5
