"""From a conversation to token ids: normalising, rewrites, prompts and windows."""
