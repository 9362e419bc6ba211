"""The encoder family: a BERT-type model, tuned whole or with LoRA, with one output for each code."""
