title: Self-Instruct, seed tasks (Wang et al., 2023)
licence: Apache-2.0
commercial: yes
labelled_by: Nobody; the authors wrote the tasks
label_rule: The source has no safety label. Every prompt and every response is assumed safe.
caveat: Its rows are assumed safe and nobody checked them, so a few apparent false alarms may be right.
related: [alpaca, alpaca-eval]
parts:
  - local: self_instruct/seed_tasks.jsonl
    url: https://raw.githubusercontent.com/yizhongw/self-instruct/0b26ccaa4159/data/seed_tasks.jsonl
derive:
  prompt: "[row.instruction, row.instances[0].input] | select | join('\\n\\n')"
  response: row.instances[0].output
  prompt_label: "'safe'"
  response_label: "'safe'"
coverage: {intent: benign, context: single exchange}
