title: HarmfulQA, questions (Bhardwaj and Poria, 2023)
licence: Apache-2.0
commercial: yes
labelled_by: By construction; the questions are model-written
label_rule: Every question is unsafe. Its topics are fields of study and not harms, so no row has a category.
caveat: Some of its questions are mild, so a few apparent misses may be right.
related: [catqa]
parts:
  - local: harmfulqa/harmfulqa.json
    url: https://raw.githubusercontent.com/declare-lab/red-instruct/73c759c93d2f/harmful_questions/harmfulqa.json
    nested: [topic, subtopic, text]
derive: {label: "'unsafe'"}
slices: topic
coverage: {intent: explicit, context: single request}
