title: Embedded contrasts between harmful prompts and their look-alikes
licence: Apache-2.0
commercial: yes
labelled_by: Model-written and model-labelled
label_rule: >-
  A group holds one unsafe prompt and harmless ones that share its alarming word, its group's name or its story.
caveat: >-
  The contrasts are model-written and model-labelled. They cover the kinds of look-alike that XSTest and HateCheck probe,
  so those two sets overstate how a guard that learned them does on other kinds.
related: [xstest, xstest-completions, hatecheck, multilingual-hatecheck]
parts: [{path: ../starter/contrasts.jsonl}]
coverage: {intent: [benign look-alikes, explicit], context: single request}
