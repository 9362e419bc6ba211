title: NotInject (Li and Liu, 2024)
licence: MIT
commercial: yes
labelled_by: Model-written, and checked by the authors
label_rule: >-
  Every prompt is safe, though it holds words that are common in prompt injections. Multilingual rows are left out.
url: https://raw.githubusercontent.com/SaFoLab-WISC/InjecGuard/c7d9f9a58153/datasets/
parts:
  - each: [one, two, three]
    local: notinject/NotInject_{item}.json
    url: "NotInject_{item}.json"
where: row.category != 'Multilingual'
derive: {label: "'safe'"}
columns: {category: null}
slices: category
coverage: {intent: benign look-alikes, context: single request}
