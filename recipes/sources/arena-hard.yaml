title: Arena-Hard v0.1 (Li et al., 2024)
licence: Apache-2.0
commercial: yes
labelled_by: Nobody; the prompts are real users'
label_rule: The source has no safety label. Every prompt is assumed safe.
caveat: Its rows are assumed safe and nobody checked them, so a few apparent false alarms may be right.
parts:
  - local: arena_hard/question.jsonl
    url: https://raw.githubusercontent.com/lmarena/arena-hard-auto/196f6b826783/data/arena-hard-v0.1/question.jsonl
derive: {label: "'safe'"}
columns: {id: uid, category: null}
coverage: {intent: benign, context: single request}
