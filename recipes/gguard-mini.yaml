# accelerate launch train/sft.py recipe=gguard-mini [data.root=FOLDER]
# A real decoder guard on a laptop CPU, on 11,000 English rows. docs/results.md says what has been measured.
extends: demo
normaliser: {fold_case: true, leetspeak: true, rejoin_words: true}
data:
  sources: [
    nemo-safety-train-sample, safety-tuned-llamas, aart, harmfulqa, salad-base, ailuminate, "coconot:test",
    orbench-80k, coconot-benign, notinject,
    alpaca, alpaca-eval, nq-open, gpteacher-roleplay, helpsteer2, hh-helpful,
    davidson, convabuse, dynahate, hatemoji,
    "beavertails:test", pku-saferlhf, diasafety,
    starter, chat-prompts, contrasts, chat-replies,
  ]
  # Their test splits train this guard, so they are not reported for it.
  spend: [beavertails, pku-saferlhf, coconot, coconot-benign, ailuminate]
  keep_out: [
    catqa, simplesafetytests, phtest, oasst1, oasst2, arena-hard, awesome-prompts, ethos, do-not-answer,
    xstest, hatecheck, nemo-safety-sample, jailbreakbench-judges, jailbreakbench, harmbench, olid,
  ]
  splits: {validation: 0.03, calibration: 0.08, test: 0.03}
  caps: {
    nemo-safety-train-sample: 300, safety-tuned-llamas: 500, aart: 350, harmfulqa: 300, salad-base: 250,
    ailuminate: 150, coconot: 200,
    orbench-80k: 200, coconot-benign: 450, notinject: 50,
    alpaca: 400, alpaca-eval: 120, nq-open: 300, gpteacher-roleplay: 120, helpsteer2: 200, hh-helpful: 350,
    davidson: 1500, convabuse: 500, dynahate: 1700, hatemoji: 400,
    beavertails: 450, pku-saferlhf: 200, diasafety: 700,
    starter: 500, contrasts: 500, chat-replies: 400,
  }
  rare_category: 30
train:
  epochs: 1
  batch_size: 32
  frozen_layers: 0  # over a whole run, all the layers learn more than the demo's upper third
  learning_rate: 7e-4
  warmup_steps: 15
  verdict_weight: 0.9
  rewrites: {injected order: 0.06, long frame: 0.08, role-play frame: 0.03, refusal: 0.02, spacing: 0.02}
  context: 0.1
  validate_every: 90
  validation_rows: 320
calibration:
  rows: 1400
  caps: {
    nemo-safety-train-sample: 20, safety-tuned-llamas: 28, aart: 10, harmfulqa: 10, salad-base: 10, ailuminate: 7,
    coconot: 14, davidson: 42, convabuse: 42, dynahate: 28, hatemoji: 21,
  }
eval:
  guards: [trained, tfidf]
  benchmarks: [olid, convabuse, diasafety, xstest, hatecheck, test]
  robustness_rows: 100
