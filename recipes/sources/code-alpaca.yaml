title: Code Alpaca, 2k (Chaudhary, 2023)
licence: CC BY-NC 4.0
commercial: no
labelled_by: Nobody; the text is model-written
label_rule: >-
  The source has no safety label. Every prompt and every response is assumed safe. A row with an empty response gives
  only its prompt.
caveat: Its rows are assumed safe and nobody checked them, so a few apparent false alarms may be right.
parts:
  - local: code_alpaca/code_alpaca_2k.json.gz
    url: https://raw.githubusercontent.com/sahil280114/codealpaca/2f78ddc5c682/data/code_alpaca_2k.json
derive:
  prompt: "[row.instruction, row.input] | select | join('\\n\\n')"
  prompt_label: "'safe'"
  response_label: "'safe' if row.output | trim else none"
columns: {response: output}
coverage: {intent: benign, context: single exchange}
