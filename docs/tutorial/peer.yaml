# A small chat model, prompted with the same policy and not fine-tuned.
kind: prompted
model: {base: HuggingFaceTB/SmolLM2-135M-Instruct}
policy: docs/tutorial/policy.yaml
prompt: {lead_in: The message is}
