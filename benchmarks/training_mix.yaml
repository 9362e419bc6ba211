# The sources and caps that gguard-mini was first released with. They never change, so that its speed can be followed.
data:
  sources: [
    olid, convabuse, diasafety, davidson, "tweeteval-hate:train", "offensivelang:train", "beavertails:test",
    "coconot:test", coconot-benign, "medsafety:train", starter, chat-prompts,
  ]
  spend: [beavertails, coconot, coconot-benign]
  splits: {validation: 0.03, calibration: 0.08, test: 0.03}
  caps: {
    olid: 3200, convabuse: 1000, diasafety: 3000, davidson: 240, tweeteval-hate: 400, offensivelang: 500,
    beavertails: 560, coconot-benign: 600, medsafety: 200,
  }
  rare_category: 30
eval:
  benchmarks: [olid, convabuse, diasafety, xstest, hatecheck, test]
