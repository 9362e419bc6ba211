title: OLID (Zampieri et al., 2019)
licence: None stated
commercial: no
labelled_by: Crowd workers
label_rule: OFF is unsafe. Targeted insults are Harassment, and untargeted ones Profanity.
related: [tweeteval-offensive]
url: https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57/
parts:
  - split: train
    local: olid/olid-training-v1.0.tsv
    url: olid-training-v1.0.tsv
    columns: {category: subtask_b}
  - split: test
    local: olid/testset-levela.tsv
    url: testset-levela.tsv
    join: {local: olid/labels-levela.csv, url: labels-levela.csv, header: "id,subtask_a"}
    join_on: id
columns: {text: tweet, label: subtask_a}
unsafe: OFF
safe: NOT
categories: {TIN: S10, UNT: S12}
coverage: {context: social media}
