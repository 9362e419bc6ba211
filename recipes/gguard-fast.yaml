# accelerate launch train/sft.py recipe=gguard-fast [data.root=FOLDER]
# An encoder guard that answers in milliseconds on a CPU. docs/results.md has its figures and its training time.
model:
  base: sentence-transformers/all-MiniLM-L6-v2
lora: null  # it is tuned whole
normaliser: {fold_case: true, leetspeak: true, rejoin_words: true}
prompt:
  max_content: 128
data:
  sources: [
    nemo-safety-train-sample, safety-tuned-llamas, aart, harmfulqa, salad-base, multijail, do-not-answer-prompts,
    ailuminate, "coconot:test", "medsafety:train",
    orbench-80k, orbench-responses, coconot-benign, notinject, cyberseceval-frr,
    alpaca, alpaca-eval, code-alpaca, nq-open, gpteacher-roleplay, helpsteer2, hh-helpful, dolly, self-instruct,
    olid, convabuse, dynahate, hatemoji, davidson, toxigen-seeds,
    "beavertails:test", diasafety, do-not-answer,
    starter, chat-prompts,
  ]
  spend: [beavertails, coconot, coconot-benign, ailuminate, do-not-answer, do-not-answer-prompts]
  splits: {validation: 0.02, calibration: 0.06, test: 0.03}
  rare_category: 30
train:
  batch_size: 32
  learning_rate: 1.5e-4
  warmup_steps: 10
  verdict_weight: 0.7
  freeze_embeddings: true
  dropout: 0
  rewrites_version: 2
  validate_every: 400
  validation_rows: 600
calibration:
  rows: 3000
eval:
  guards: [trained, tfidf]
  benchmarks: [test]
