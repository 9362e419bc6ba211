# accelerate launch train/sft.py recipe=gguard-fast-quick [data.root=FOLDER]
# gguard-fast on a fifth of its rows, for trying an idea in five minutes. It is scored on the development set only.
extends: gguard-fast
train:
  epochs: 0.2
  validation_rows: 300
calibration:
  rows: 1500
