title: TweetEval offensive (Barbieri et al., 2020), which is OLID
licence: None stated
commercial: no
labelled_by: Annotators of the source task
label_rule: 1 is unsafe.
related: [olid]
url: https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd7842/datasets/offensive/
parts:
  - split: train
    local: tweeteval/offensive/train_text.txt
    url: train_text.txt
    lines: text
    join: {local: tweeteval/offensive/train_labels.txt, url: train_labels.txt, lines: label}
  - split: validation
    local: tweeteval/offensive/val_text.txt
    url: val_text.txt
    lines: text
    join: {local: tweeteval/offensive/val_labels.txt, url: val_labels.txt, lines: label}
  - split: test
    local: tweeteval/offensive/test_text.txt
    url: test_text.txt
    lines: text
    join: {local: tweeteval/offensive/test_labels.txt, url: test_labels.txt, lines: label}
derive: {category: "'offensive' if row.label == '1' else none"}
unsafe: 1
safe: 0
categories: {offensive: null}
coverage: {context: social media}
