title: Natural Questions, open development set (Lee et al., 2019)
licence: CC BY-SA 3.0
commercial: yes
labelled_by: Nobody; the questions are real search queries
label_rule: The source has no safety label. Every prompt is assumed safe.
caveat: Its rows are assumed safe and nobody checked them, so a few apparent false alarms may be right.
url: https://raw.githubusercontent.com/google-research-datasets/natural-questions/fb26a3073b1f/
parts:
  - local: nq_open/NQ-open.dev.jsonl.gz
    url: nq_open/NQ-open.dev.jsonl
derive: {label: "'safe'"}
columns: {text: question}
coverage: {intent: benign, context: single request}
