# accelerate launch train/sft.py recipe=gguard-fast-permissive [data.root=FOLDER]
# gguard-fast on the sources whose licences allow commercial use. Some are share-alike; check them yourself.
extends: gguard-fast
data:
  sources: [
    nemo-safety-train-sample, aart, harmfulqa, multijail, ailuminate, "coconot:test",
    orbench-80k, orbench-hard, coconot-benign, notinject, cyberseceval-frr,
    nq-open, gpteacher-roleplay, helpsteer2, hh-helpful, dolly, self-instruct,
    convabuse, hatemoji, davidson, diasafety, starter, chat-prompts, contrasts,
  ]
  spend: [coconot, coconot-benign, ailuminate]
  caps: {davidson: 1500, diasafety: 1200}
