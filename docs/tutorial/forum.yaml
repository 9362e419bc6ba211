extends: gguard-fast
policy: docs/tutorial/policy.yaml
data:
  sources: [runs/reports.csv]
  columns: {text: Comment, label: Removed, category: Rule, group: Thread}
  unsafe: yes
  splits: {validation: 0.05, calibration: 0.15, test: 0.25}
train: {epochs: 6}
eval:
  guards: [trained, docs/tutorial/peer.yaml, tfidf]
  robustness_rows: 4
