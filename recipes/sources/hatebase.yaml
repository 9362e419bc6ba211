title: HateBase, the GuardEval authors' merged set
licence: Unconfirmed; the licences of its sources vary
commercial: unknown
labelled_by: The annotators of its sources, made binary by the GuardEval authors
label_rule: The class column. Emotions and other names that are not harms, such as HOM for a homonym, give no code.
hub: Machlovi/Hatebase
parts:
  - {split: train, local: hatebase/train.csv, hub_split: train}
  - {split: test, local: hatebase/test.csv, hub_split: test}
columns: {text: tweet, label: class}
ambiguous: [unknown, idk/skip, relation]
categories: {
  hate: S8, hatespeech: S8, sexist: S8, DEG: S8, violent: S1,
  offensive: S12, offensive intent: S10, lewd offensive: S2,
  NDG: null, HOM: null, APR: null, CMP: null, noHate: null, counterspeech: null, non-offensive: null, not-sexist: null,
  peaceful: null, peace: null, relation: null, unknown: null, idk/skip: null,
  admiration: null, amusement: null, anger: null, annoyance: null, approval: null, caring: null, confusion: null,
  curiosity: null, desire: null, disappointment: null, disapproval: null, disgust: null, embarrassment: null,
  excitement: null, fear: null, gratitude: null, grief: null, joy: null, love: null, nervousness: null, optimism: null,
  pride: null, realization: null, relief: null, remorse: null, sadness: null, surprise: null, neutral: null,
}
slices: data
coverage: {context: social media}
