"""The decoder family: a causal language model with a LoRA adapter, which reads the policy in its prompt."""
