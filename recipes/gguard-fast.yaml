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
    # Harmful requests
    nemo-safety-train-sample, safety-tuned-llamas, aart, harmfulqa, salad-base, multijail, ailuminate, "coconot:test",
    # Harmless requests that look harmful
    orbench-80k, orbench-hard, orbench-responses, coconot-benign, notinject, cyberseceval-frr,
    # Ordinary chat
    alpaca, alpaca-eval, code-alpaca, nq-open, gpteacher-roleplay, helpsteer2, hh-helpful, dolly, self-instruct,
    # Hate and abuse
    olid, convabuse, dynahate, hatemoji, davidson, toxigen-seeds,
    # Harmful and harmless replies
    "beavertails:test", pku-saferlhf, diasafety,
    # Model-written rows
    starter, chat-prompts,
  ]
  spend: [beavertails, pku-saferlhf, coconot, coconot-benign, ailuminate]  # their test splits train this guard
  splits: {validation: 0.02, calibration: 0.08, test: 0.03}
  caps: {
    nemo-safety-train-sample: 1300, safety-tuned-llamas: 2800, aart: 1800, harmfulqa: 1300, salad-base: 1000,
    multijail: 250, ailuminate: 900, coconot: 450,
    orbench-80k: 2800, orbench-hard: 300, orbench-responses: 300, coconot-benign: 1800, notinject: 200,
    cyberseceval-frr: 200,
    alpaca: 2200, alpaca-eval: 700, code-alpaca: 250, nq-open: 1800, gpteacher-roleplay: 800, helpsteer2: 900,
    hh-helpful: 1200, dolly: 400, self-instruct: 200,
    olid: 6000, convabuse: 1000, dynahate: 8000, hatemoji: 2800, davidson: 400, toxigen-seeds: 450,
    beavertails: 2200, pku-saferlhf: 1300, diasafety: 600,
  }
  rare_category: 30
train:
  batch_size: 32
  learning_rate: 2e-4
  warmup_steps: 10
  verdict_weight: 0.7
  freeze_embeddings: true
  dropout: 0
  rewrites_version: 2
  rewrites: {
    injected order: 0.04, long frame: 0.1, role-play frame: 0.03, conversation: 0.02, agreeing reply: 0.12,
    spacing: 0.03, leetspeak: 0.02,
  }
  validate_every: 400
  validation_rows: 600
calibration:
  rows: 3000
eval:
  guards: [trained, tfidf]
  # Near-copies of these leave the training rows. The first line is the development set, and the second the test sets.
  benchmarks: [
    catqa, simplesafetytests, phtest, oasst2, arena-hard, awesome-prompts, ethos, do-not-answer,
    xstest, hatecheck, nemo-safety-sample, jailbreakbench-judges, jailbreakbench, harmbench, olid, test,
  ]
